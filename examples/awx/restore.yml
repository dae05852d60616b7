---
- name: Restore etcd from a snapshot
  ansible.builtin.import_playbook: keelson.kube.etcd_restore
