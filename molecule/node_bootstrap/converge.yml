---
- name: Migrate the nodes
  ansible.builtin.import_playbook: keelson.kube.node_bootstrap
