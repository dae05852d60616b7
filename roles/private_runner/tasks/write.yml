---
- name: Write the report
  ansible.builtin.copy:
    content: "{{ __private_runner_next.file.content }}"
    dest: "{{ __private_runner_next.file.path }}"
    mode: "0644"
  delegate_to: localhost
  vars:
    ansible_become: false
  # The report is output, and no change to the cluster.
  check_mode: false
  changed_when: false
  diff: false
  run_once: true
