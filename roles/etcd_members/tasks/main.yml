---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_members.prepare
    all_hosts: "{{ groups['all'] }}"
  register: __etcd_members_job
  run_once: true

- name: Inspect the members
  keelson.kube.private_operation:
    name: etcd_members.inspect

- name: Inspect the members outside the play
  keelson.kube.private_operation:
    name: etcd_members.inspect
  loop: "{{ __etcd_members_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Plan the steps
  keelson.kube.private_operation:
    name: etcd_members.plan
  register: __etcd_members_plan
  run_once: true

- name: Change the members
  ansible.builtin.include_tasks: change.yml
  when: __etcd_members_plan.steps != []

- name: Show the members
  ansible.builtin.debug:
    msg: "{{ __etcd_members_plan.members }}"
  run_once: true

- name: Fail if a member needs your hand
  ansible.builtin.fail:
    msg: "{{ __etcd_members_plan.problems }}"
  when: __etcd_members_plan.problems != ''
  run_once: true
