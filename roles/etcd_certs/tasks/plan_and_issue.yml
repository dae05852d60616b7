---
- name: Look at later batches before making a CA
  ansible.builtin.include_tasks: plan_again.yml
  when: __etcd_certs_plan.inspect_later != []
  run_once: true

- name: Issue
  ansible.builtin.import_tasks: issue.yml
