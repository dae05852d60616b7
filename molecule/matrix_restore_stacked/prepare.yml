---
- name: Make the cluster
  ansible.builtin.import_playbook: ../lab/playbooks/init.yml
