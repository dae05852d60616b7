---
- name: Keep the result
  ansible.builtin.import_tasks: ../../private_runner/tasks/variable.yml

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __private_runner_next.lines }}"
  run_once: true
