---
platforms:
  - name: cp[1:3]
    groups: [kube_control_plane]
    kubernetes: "1.29"
  - name: w1
    groups: [kube_node]
    kubernetes: "1.29"
provisioner:
  inventory:
    group_vars:
      all:
        ansible_user: deploy
        ansible_become: true
        loadbalancer_apiserver_localhost: false
