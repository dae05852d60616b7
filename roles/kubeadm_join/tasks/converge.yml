---
# This needs the variables that the role endpoint_facts sets.
- name: Begin the joins
  keelson.kube.private_operation:
    name: kubeadm_join.begin
  run_once: true

- name: Find out whether each host has joined
  keelson.kube.private_operation:
    name: kubeadm_join.inspect
  register: __kubeadm_join_found

- name: Do what is left
  ansible.builtin.import_tasks: finish.yml
