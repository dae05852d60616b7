---
- name: Inspect the certificate directory
  keelson.kube.etcd_certs_step:
    step: inspect
    goal: "{{ __etcd_certs_goal }}"

- name: Inspect the members outside the play
  keelson.kube.etcd_certs_step:
    step: inspect
    goal: "{{ __etcd_certs_goal }}"
  loop: "{{ query('keelson.kube.hosts', 'etcd') | reject('in', ansible_play_batch) | list }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true
