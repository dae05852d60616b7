---
platforms:
  - name: e1
    groups: [etcd, kube_control_plane]
  - name: e[2:3]
    groups: [etcd]
  - name: cp2
    groups: [kube_control_plane]
  - name: w[1:2]
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      kube_node:
        kube_network_plugin: flannel
