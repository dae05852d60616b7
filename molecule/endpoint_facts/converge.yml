---
- name: Work out the endpoints
  ansible.builtin.import_playbook: keelson.kube.endpoint_facts
