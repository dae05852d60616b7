---
platforms:
  - name: e[1:4]
    groups: [etcd]
  - name: cp[1:2]
    groups: [kube_control_plane]
    kubernetes: "1.34"
  - name: w[1:2]
    groups: [kube_node]
    kubernetes: "1.34"
provisioner:
  inventory:
    group_vars:
      all:
        ansible_user: deploy
        ansible_become: true
        loadbalancer_apiserver_localhost: false
        kube_network_plugin: flannel
# The tests build their own cluster, since e4, cp2 and w2 join only later.
scenario:
  test_sequence: [destroy, create, verify, destroy]
