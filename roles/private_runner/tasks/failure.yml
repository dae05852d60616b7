---
- name: Keep the result
  ansible.builtin.import_tasks: ../../private_runner/tasks/variable.yml

# The failure itself has the summary's lines, since a callback may hide the tasks that are "ok".
- name: Summary
  keelson.kube.private_operation:
    name: runner.fail
  run_once: true
