---
# This is private to the playbook site. See plugins/plugin_utils/look_ahead.py.
- name: Share the session in which the certificates are inspected
  keelson.kube.private_operation:
    name: cluster_status.warn
    ahead: runner.step
  run_once: true
