---
- name: Read the settings of later batches
  keelson.kube.private_operation:
    name: etcd_certs.prepare_later
    hosts: "{{ __etcd_certs_plan.inspect_later }}"
  run_once: true

- name: Inspect later batches
  keelson.kube.private_operation:
    name: etcd_certs.inspect_outside
  loop: "{{ __etcd_certs_plan.inspect_later }}"
  delegate_to: "{{ item }}"
  run_once: true

- name: Plan again with them
  keelson.kube.private_operation:
    name: etcd_certs.plan
  register: __etcd_certs_plan
  run_once: true
