---
- name: Make the groups that kubespray makes
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml
