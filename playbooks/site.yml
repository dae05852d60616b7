---
- name: Endpoints
  ansible.builtin.import_playbook: endpoint_facts.yml

- name: Certificates
  ansible.builtin.import_playbook: etcd_certs.yml

- name: Joins
  ansible.builtin.import_playbook: kubeadm_join.yml
