---
- name: Report on etcd's certificates
  ansible.builtin.import_playbook: keelson.kube.etcd_certs_report
