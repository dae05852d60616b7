---
- name: Compare, and fail for a finding
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: cluster_status.main
