---
platforms:
  - name: cp[1:3]
    groups: [kube_control_plane]
    kubernetes: "1.34"
  - name: w[1:2]
    groups: [kube_node]
    kubernetes: "1.34"
  - name: e1
    groups: [etcd]
provisioner:
  inventory:
    group_vars:
      all:
        ansible_user: deploy
        ansible_become: true
        loadbalancer_apiserver_localhost: false
