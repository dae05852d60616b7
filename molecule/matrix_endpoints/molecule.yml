---
platforms:
  - name: cp[1:3]
    groups: [etcd, kube_control_plane]
    kubernetes: "1.34"
  - name: w1
    groups: [kube_node]
    kubernetes: "1.34"
provisioner:
  inventory:
    group_vars:
      all:
        ansible_user: deploy
        ansible_become: true
