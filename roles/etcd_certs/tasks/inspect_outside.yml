---
- name: Inspect the hosts outside the play
  keelson.kube.private_operation:
    name: etcd_certs.inspect_outside
  loop: "{{ __etcd_certs_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true
