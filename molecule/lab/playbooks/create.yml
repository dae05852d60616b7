---
- name: Boot the lab
  hosts: localhost
  gather_facts: false
  vars:
    ansible_become: false
  tasks:
    - name: Boot the scenario's hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
