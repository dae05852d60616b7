---
- name: Lay out nodes that are not migrated
  hosts: oo_nodes_to_config
  gather_facts: false
  tasks:
    - name: Write their files
      ansible.builtin.script: old-node.sh
