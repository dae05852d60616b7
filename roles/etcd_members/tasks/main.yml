---
- name: Converge the members
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: etcd_members.main
