---
platforms:
  - name: cp[1:4]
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
      cp2: {lab_flags: args}
      cp3: {lab_flags: two items}
# The story builds its own cluster, since cp4 and w2 join only later.
scenario:
  test_sequence: [destroy, create, verify, destroy]
