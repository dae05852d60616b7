---
- name: Run the whole collection
  ansible.builtin.import_playbook: keelson.kube.site
