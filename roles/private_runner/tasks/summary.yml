---
- name: Keep the result as a variable # noqa: var-naming[no-jinja] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    "{{ __private_runner_next.name }}": "{{ __private_runner_next.statistic }}"
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __private_runner_next.lines }}"
  run_once: true
