---
- name: Replace etcd's CA
  hosts: "{{ query('keelson.kube.private_play_hosts', 'etcd', 'control_plane', 'cluster') }}"
  strategy: linear
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Rotate
      ansible.builtin.import_role:
        name: keelson.kube.etcd_certs
        tasks_from: rotate
        # The binary checks the same values.
        rolespec_validate: false
