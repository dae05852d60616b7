---
platforms:
  - name: h1
    groups: [etcd, kube_control_plane]
  - name: h2
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      all:
        kube_network_plugin: flannel
scenario:
  test_sequence: [destroy, create, verify, destroy]
