---
- name: "{{ __private_runner_next.title }}"
  keelson.kube.private_operation:
    name: runner.step

# These two are in_turn.yml, for the hosts outside the play. Before 2.19, Ansible cannot import it from here.
- name: Take the steps
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
    step: "{{ item.step }}"
  loop: "{{ __private_runner_next.steps }}"
  loop_control:
    label: "{{ item.label }}"
    index_var: __private_runner_index
  delegate_to: "{{ item.host }}"
  when: >-
    __private_runner_index == 0 or item.operation == 'runner.plan'
    or not (__private_runner_round.stopped | default(false) or __private_runner_round is skipped
    or __private_runner_round is failed)
  ignore_errors: true
  register: __private_runner_round
  run_once: true

- name: Go on in turn
  ansible.builtin.include_tasks: "{{ role_path }}/../private_runner/tasks/in_turn.yml"
  when: __private_runner_next.tasks == 'in_turn.yml'
  run_once: true

- name: Go on
  ansible.builtin.include_tasks: "{{ role_path }}/../private_runner/tasks/{{ __private_runner_next.tasks }}"
  run_once: "{{ __private_runner_next.is_once }}"
