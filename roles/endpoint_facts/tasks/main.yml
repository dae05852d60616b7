---
- name: Work out the endpoints
  ansible.builtin.import_tasks: work_out.yml

- name: Set the facts as variables
  ansible.builtin.include_vars:
    file: "{{ lookup('keelson.kube.private_facts_file', inventory_hostname) }}"
  tags: [facts]
