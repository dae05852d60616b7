---
# The operations are in modules/kubeadmjoin/operations.go.
- name: Work out the endpoints
  ansible.builtin.import_role:
    name: keelson.kube.endpoint_facts
    rolespec_validate: false

- name: Begin the joins
  keelson.kube.private_operation:
    name: kubeadm_join.begin
  run_once: true

- name: Find out whether each host has joined
  keelson.kube.private_operation:
    name: kubeadm_join.inspect
  register: __kubeadm_join_found

- name: Join the hosts that have not
  ansible.builtin.include_tasks: join.yml
  when: __kubeadm_join_found.has_work
