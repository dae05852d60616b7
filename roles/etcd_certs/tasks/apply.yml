---
- name: Collect the keys that the issuer lacks
  keelson.kube.etcd_certs_step:
    step: collect
  loop: "{{ __etcd_certs_plan.collect_from }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Issue, and seal each host's files
  keelson.kube.etcd_certs_step:
    step: issue
  when: __etcd_certs_plan.issuer != ''
  delegate_to: "{{ __etcd_certs_plan.issuer or inventory_hostname }}"
  run_once: true

- name: Install what differs
  keelson.kube.etcd_certs_step:
    step: install
  register: __etcd_certs_host

- name: Install on the members outside the play
  keelson.kube.etcd_certs_step:
    step: install
  loop: "{{ __etcd_certs_plan.install_outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true
