---
- name: Keep the result as a variable # noqa: var-naming[no-jinja] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    "{{ __private_runner_next.name }}": "{{ __private_runner_next.statistic }}"
  run_once: true

# The failure itself has the summary's lines, since a callback may hide the tasks that are "ok".
- name: Summary
  keelson.kube.private_operation:
    name: runner.fail
  run_once: true
