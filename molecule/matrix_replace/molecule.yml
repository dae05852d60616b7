---
platforms:
  - name: cp[1:6]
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
    host_vars:
      cp1: {lab_flags: args}
      cp2: {lab_flags: two items}
# The tests build their own cluster, since cp4 to cp6 and w2 join only later.
scenario:
  test_sequence: [destroy, create, verify, destroy]
