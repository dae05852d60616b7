---
- name: Make the hosts differ, as hosts do that people have edited
  hosts: localhost
  gather_facts: false
  vars:
    ansible_become: false
  tasks:
    - name: Respell the flags of the hosts that have lab_flags
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, respell, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      register: respelled
      changed_when: respelled.stdout != ""
