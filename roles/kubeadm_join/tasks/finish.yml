---
- name: Find out whether any host needs more
  keelson.kube.private_operation:
    name: kubeadm_join.find_work
  register: __kubeadm_join_batch
  run_once: true

# One fork sets them for every host. A host that is down gets them too. One whose task could not start does not,
# since a mistake in its connection variables would fail this task, and with it every host.
- name: Set the endpoint facts as variables
  ansible.builtin.include_vars:
    file: "{{ lookup('keelson.kube.private_facts_file', item) }}"
  loop: >-
    {{ __kubeadm_join_batch.inspected
    + __kubeadm_join_batch.uninspected | map('extract', hostvars) | selectattr('__kubeadm_join_found.unreachable', 'defined')
    | map(attribute='inventory_hostname') | list }}
  delegate_to: "{{ item | default(inventory_hostname) }}"
  delegate_facts: true
  run_once: true

# A skipped task costs a fork for each host, unless it has run_once.
- name: Join the hosts that have not
  ansible.builtin.include_tasks: join.yml
  when: __kubeadm_join_batch.has_work and __kubeadm_join_found.has_work
  run_once: "{{ not __kubeadm_join_batch.has_work | default(false) }}"

- name: Have the local proxies follow the inventory
  ansible.builtin.include_tasks: proxies.yml
  when: __kubeadm_join_batch.proxies_may_change
  run_once: "{{ not __kubeadm_join_batch.proxies_may_change | default(false) }}"

- name: Sum up the joins
  keelson.kube.private_operation:
    name: kubeadm_join.sum_up
  register: __kubeadm_join_summary
  run_once: true

- name: Keep the result as a variable # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    kubeadm_join: "{{ __kubeadm_join_summary.statistic }}"
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __kubeadm_join_summary.lines }}"
  run_once: true
