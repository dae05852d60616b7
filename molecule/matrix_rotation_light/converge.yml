---
- name: Issue the certificates
  ansible.builtin.import_playbook: keelson.kube.etcd_certs
