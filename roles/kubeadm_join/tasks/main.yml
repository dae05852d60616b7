---
- name: Work out the endpoints
  ansible.builtin.import_role:
    name: keelson.kube.endpoint_facts
    rolespec_validate: false

- name: Find out whether each host has joined
  keelson.kube.kubeadm_join_step:
    step: inspect
  register: __kubeadm_join_found

- name: Join the hosts that have not
  ansible.builtin.include_tasks: join.yml
  when: __kubeadm_join_found.pending
