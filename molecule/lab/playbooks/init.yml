---
- name: Do what is not the collection's job
  hosts: localhost
  gather_facts: false
  vars:
    ansible_become: false
  tasks:
    - name: Start etcd, if it is external, and run kubeadm init
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, init, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
