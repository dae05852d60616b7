---
- name: Reach every host
  hosts: all
  gather_facts: false
  tasks:
    - name: Leave a mark
      ansible.builtin.copy:
        dest: /etc/mark
        content: "{{ greeting | default('none') }} {{ inventory_hostname }}"
        mode: "0644"
