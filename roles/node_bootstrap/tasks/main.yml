---
- name: Migrate the node
  keelson.kube.private_operation:
    name: node_bootstrap.migrate
  register: __node_bootstrap_result
