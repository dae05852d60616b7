---
# A role imports these tasks, and names its job in __private_runner_job. See internal/engine/runner.
# Every path names this folder, since Ansible would prefer a file of the same name in the role that imports them.
- name: Read the settings
  keelson.kube.private_operation:
    name: "{{ item }}"
  loop: ["{{ __private_runner_job }}"] # so that the result has the shape of a round's
  register: __private_runner_round
  run_once: true

# Most jobs begin with a survey. An include would cost a fork for each host, and each template here costs every fork.
- name: Inspect the hosts
  keelson.kube.private_operation:
    name: runner.step
  run_once: "{{ not __private_runner_round.results[0].title | default('') }}"

- name: Take the rest of the rounds
  vars:
    # Ansible reads this for run_once even where a "when" skips the role.
    __private_runner_next: >-
      {{ {'steps': [], 'is_once': false, 'tasks': 'unplanned.yml'}
      | combine(([{}] + __private_runner_round.results | default([]))[-1]) }}
  block:
    - name: Take the steps that go in turn
      ansible.builtin.import_tasks: ../../private_runner/tasks/in_turn.yml

    - name: Go on
      ansible.builtin.include_tasks: "{{ role_path }}/../private_runner/tasks/{{ __private_runner_next.tasks }}"
      run_once: "{{ __private_runner_next.is_once }}"
