---
- name: Rotate
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: etcd_certs.rotate
