---
- name: Issue and renew etcd's certificates
  ansible.builtin.import_playbook: keelson.kube.etcd_certs
