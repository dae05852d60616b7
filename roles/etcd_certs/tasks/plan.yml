---
- name: Plan the changes
  keelson.kube.etcd_certs_step:
    step: plan
    goal: "{{ __etcd_certs_goal }}"
  register: __etcd_certs_first_plan
  run_once: true

- name: Inspect later batches before making a CA
  keelson.kube.etcd_certs_step:
    step: inspect
  loop: "{{ __etcd_certs_first_plan.uninspected | default([]) }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Plan again with them
  keelson.kube.etcd_certs_step:
    step: plan
    also: "{{ __etcd_certs_first_plan.uninspected }}"
  when: __etcd_certs_first_plan.uninspected is defined
  register: __etcd_certs_second_plan
  run_once: true
