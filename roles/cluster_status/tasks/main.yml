---
- name: Compare, and fail for a finding
  ansible.builtin.import_tasks: compare.yml
  vars:
    __cluster_status_warn: false
