---
- name: End the lab
  hosts: localhost
  gather_facts: false
  vars:
    ansible_become: false
  tasks:
    - name: End the scenario's hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
