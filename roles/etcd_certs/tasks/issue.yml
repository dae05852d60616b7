---
- name: Issue, and seal each host's files
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
  loop: "{{ __etcd_certs_plan.issuing }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true
