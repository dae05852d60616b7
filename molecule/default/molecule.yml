---
platforms:
  - name: first
    groups: [etcd]
  - name: w[1:2]
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      kube_node:
        greeting: hello
