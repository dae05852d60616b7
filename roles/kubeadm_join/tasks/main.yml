---
# The operations are in modules/kubeadmjoin, where facts.go says why the endpoint facts are set after the inspection.
- name: Begin the joins
  keelson.kube.private_operation:
    name: kubeadm_join.begin
  run_once: true

- name: Find the addresses of the members and the control plane
  keelson.kube.private_operation:
    name: kubeadm_join.locate
  loop: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane') }}"
  delegate_to: "{{ item }}"
  run_once: true

- name: Work out the endpoints that need no session
  keelson.kube.private_operation:
    name: kubeadm_join.publish_known
  register: __kubeadm_join_order
  run_once: true

# A skipped task costs a fork for each host, unless it has run_once. Under "--tags facts" nothing is registered.
- name: Set the endpoint facts first, if the settings use them
  ansible.builtin.include_tasks: ../../endpoint_facts/tasks/main.yml
  when: __kubeadm_join_order.facts_first | default(true)
  run_once: "{{ not __kubeadm_join_order.facts_first | default(true) }}"
  tags: [facts]

- name: Find out whether each host has joined
  keelson.kube.private_operation:
    name: "{{ __kubeadm_join_order.inspection }}"
  register: __kubeadm_join_found

- name: Do what is left
  ansible.builtin.import_tasks: finish.yml
