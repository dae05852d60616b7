---
- name: Collect the keys that the issuer lacks
  keelson.kube.private_operation:
    name: etcd_certs.collect
  loop: "{{ __etcd_certs_plan.collect_from }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Issue, and seal each host's files
  keelson.kube.private_operation:
    name: etcd_certs.issue
  delegate_to: "{{ __etcd_certs_plan.issuer }}"
  run_once: true
