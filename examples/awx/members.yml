---
- name: Make etcd's members match the inventory
  ansible.builtin.import_playbook: keelson.kube.etcd_members
