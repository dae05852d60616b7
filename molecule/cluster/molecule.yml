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
    host_vars:
      cp1: {lab_flags: args, lab_etcd_settings: drop-in}
      cp2: {lab_flags: two items, lab_etcd_settings: flags}
      cp3: {lab_etcd_settings: config file}
