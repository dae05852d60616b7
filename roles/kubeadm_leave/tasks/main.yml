---
- name: Remove the hosts
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: kubeadm_leave.main
