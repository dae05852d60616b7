---
platforms:
  - name: cp[1:2]
    groups: [kube_control_plane]
    kubernetes: "1.34"
  - name: w1
    groups: [kube_node]
    kubernetes: "1.34"
provisioner:
  inventory:
    group_vars:
      all:
        lab_bare: true
        loadbalancer_apiserver_localhost: false
