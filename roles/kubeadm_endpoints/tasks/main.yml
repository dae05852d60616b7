---
- name: Follow the inventory
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: kubeadm_endpoints.main
