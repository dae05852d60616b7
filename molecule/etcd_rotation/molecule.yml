---
platforms:
  - name: e1
    groups: [etcd, kube_control_plane]
  - name: e[2:3]
    groups: [etcd]
  - name: w1
    groups: [kube_node]
  - name: mon
    groups: [monitoring]
provisioner:
  inventory:
    group_vars:
      all:
        kube_network_plugin: flannel
        etcd_certs_clients: [{name: prometheus, host: mon}]
