---
- name: Release the cluster's hold
  keelson.kube.private_operation:
    name: hold.release
    withdraw: "{{ __private_hold_verdict.refusal != '' }}"
  loop: "{{ __private_hold_verdict.hosts | default([]) }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true
