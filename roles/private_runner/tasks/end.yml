---
- name: End the job
  ansible.builtin.include_tasks: "{{ role_path }}/../private_runner/tasks/{{ __private_runner_file }}"
  loop: "{{ __private_runner_next.ending }}"
  loop_control:
    loop_var: __private_runner_file
  run_once: "{{ __private_runner_next.is_once }}"
