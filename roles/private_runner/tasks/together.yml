---
# A skipped task costs a fork for each host, unless it has run_once.
- name: "{{ __private_runner_next.title or 'Work together' }}"
  keelson.kube.private_operation:
    name: runner.step
    step: "{{ __private_runner_next.round }} {{ inventory_hostname }}"
  when: __private_runner_next.title != ''
  run_once: "{{ __private_runner_next.title == '' }}"

- name: Go on with the hosts outside the play
  ansible.builtin.import_tasks: ../../private_runner/tasks/in_turn.yml
