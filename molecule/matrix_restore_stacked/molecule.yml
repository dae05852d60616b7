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
        ansible_user: deploy
        ansible_become: true
    host_vars:
      cp1: {lab_flags: args}
      cp2: {lab_flags: two items}
scenario:
  test_sequence: [destroy, create, prepare, converge, verify, destroy]
