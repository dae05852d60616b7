---
platforms:
  - name: e1
    groups: [etcd, kube_control_plane]
  - name: e[2:3]
    groups: [etcd]
  - name: w1
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      all:
        kube_network_plugin: flannel
