---
- name: Work out the endpoints
  ansible.builtin.import_tasks: main.yml

- name: Explain them
  run_once: true
  tags: [facts]
  block:
    - name: Lay out the table
      keelson.kube.private_operation:
        name: endpoint_facts.explain
      register: __endpoint_facts_table

    - name: Show where each value came from
      ansible.builtin.debug:
        msg: "{{ __endpoint_facts_table.table }}"
