---
- name: Make a cluster in which no host holds a CA's key
  hosts: localhost
  gather_facts: false
  vars:
    ansible_become: false
  tasks:
    - name: Issue every host's certificates, and run kubeadm init
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, matrix_external_ca.authority]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true
