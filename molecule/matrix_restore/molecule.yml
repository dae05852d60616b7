---
platforms:
  - name: e[1:3]
    groups: [etcd]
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
      cp2: {lab_flags: two items}
      e2: {lab_etcd_settings: another file}
      e3: {lab_etcd_settings: flags}
scenario:
  test_sequence: [destroy, create, prepare, converge, verify, destroy]
