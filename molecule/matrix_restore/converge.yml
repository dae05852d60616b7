---
- name: Run the whole collection
  ansible.builtin.import_playbook: keelson.kube.site

- name: Make the hosts differ
  ansible.builtin.import_playbook: ../lab/playbooks/respell.yml
