---
- name: Work out the endpoints
  ansible.builtin.import_tasks: main.yml

- name: Explain them
  ansible.builtin.import_tasks: show.yml
