---
# Ansible would count all that a loop changes against the play's first host.
- name: Give each host its result
  keelson.kube.private_operation:
    name: runner.report
  register: __private_runner_report
