---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_restore.prepare
  run_once: true

- name: Inspect the members and the control plane
  keelson.kube.private_operation:
    name: etcd_restore.inspect

- name: Plan the steps
  keelson.kube.private_operation:
    name: etcd_restore.plan
  register: __etcd_restore_plan
  run_once: true

- name: Restore
  ansible.builtin.include_tasks: restore.yml
  when: __etcd_restore_plan.steps != []

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ __etcd_restore_plan.summary }}"
  run_once: true
