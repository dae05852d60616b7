---
- name: Run a module on cold hosts
  hosts: all
  gather_facts: false
  tasks:
    - name: Set a key
      keelson.kube.yedit:
        src: /etc/example.yml
        key: a.b
        value: 1
