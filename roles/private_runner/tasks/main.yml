---
# A role imports these tasks, and names its job in __private_runner_job. See internal/engine/runner.
# Every path names this folder, since Ansible would prefer a file of the same name in the role that imports them.
- name: Read the settings
  keelson.kube.private_operation:
    name: "{{ item }}"
  loop: ["{{ __private_runner_job }}"] # so that the result has the shape of a round's
  register: __private_runner_round
  run_once: true

# An include costs a fork for each host, and most jobs begin with a survey.
- name: Take the first round
  ansible.builtin.import_tasks: ../../private_runner/tasks/together.yml
  vars:
    # Ansible reads this for run_once even where a "when" skips the role.
    __private_runner_next: >-
      {{ {'title': '', 'steps': [], 'is_once': false, 'tasks': 'unplanned.yml'}
      | combine(([{}] + __private_runner_round.results | default([]))[-1]) }}
