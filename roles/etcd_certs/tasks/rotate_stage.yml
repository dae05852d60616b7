---
- name: Inspect the hosts before {{ __etcd_certs_part.title }}
  keelson.kube.private_operation:
    name: etcd_certs.inspect

- name: Plan {{ __etcd_certs_part.title }}
  keelson.kube.private_operation:
    name: etcd_certs.plan
    goal: "{{ __etcd_certs_part.stage }}"
  register: __etcd_certs_plan
  run_once: true

- name: Apply
  ansible.builtin.import_tasks: rotate_apply.yml
