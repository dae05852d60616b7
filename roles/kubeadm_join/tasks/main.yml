---
- name: Work out the endpoints
  ansible.builtin.import_role:
    name: keelson.kube.endpoint_facts

- name: Converge the nodes
  ansible.builtin.import_tasks: converge.yml
