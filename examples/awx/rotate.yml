---
- name: Replace etcd's CA
  ansible.builtin.import_playbook: keelson.kube.etcd_rotate_ca
