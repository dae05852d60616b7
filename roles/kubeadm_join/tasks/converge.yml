---
# This needs the variables that the role endpoint_facts sets.
- name: Begin the joins
  keelson.kube.private_operation:
    name: kubeadm_join.begin
  register: __kubeadm_join_begun
  run_once: true

# A skipped task costs a fork for each host, unless it has run_once.
- name: Find out whether each host has joined
  keelson.kube.private_operation:
    name: kubeadm_join.inspect
  register: __kubeadm_join_found
  when: __kubeadm_join_begun.is_inspected is not defined
  run_once: "{{ __kubeadm_join_begun.is_inspected is defined }}"

- name: Do what is left
  ansible.builtin.import_tasks: finish.yml
