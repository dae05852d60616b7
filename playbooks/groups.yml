---
- name: Make the groups that kubespray makes
  hosts: "{{ query('keelson.kube.private_play_hosts', 'etcd', 'control_plane', 'cluster', may_be_limited_away=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml
