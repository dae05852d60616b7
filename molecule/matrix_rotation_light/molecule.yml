---
platforms:
  - name: e[1:3]
    groups: [etcd]
  - name: w1
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      all:
        etcd_certs_client: true
        etcd_certs_key_type: ecdsa
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
