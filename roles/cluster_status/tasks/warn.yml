---
- name: Compare, and warn of a finding
  ansible.builtin.import_tasks: compare.yml
  vars:
    __cluster_status_warn: true
