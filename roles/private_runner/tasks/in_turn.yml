---
# Within the loop, the registered variable is the result of the item before. An item fails only where Ansible could not
# even start it. The plan then hears that the step was not taken, and releases the hold.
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

# The first host alone takes all such rounds that follow, since an include costs a fork for each host that has it.
- name: Go on in turn
  ansible.builtin.include_tasks: "{{ role_path }}/../private_runner/tasks/in_turn.yml"
  when: __private_runner_next.tasks == 'in_turn.yml'
  run_once: true
