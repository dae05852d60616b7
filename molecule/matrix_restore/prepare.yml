---
- name: Issue etcd's certificates
  ansible.builtin.import_playbook: keelson.kube.etcd_certs

- name: Make the cluster
  ansible.builtin.import_playbook: ../lab/playbooks/init.yml
