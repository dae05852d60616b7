---
- name: Save a snapshot of etcd
  ansible.builtin.import_playbook: keelson.kube.etcd_snapshot
