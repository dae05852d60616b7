---
- name: Save a snapshot
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: etcd_snapshot.main
