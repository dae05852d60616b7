---
- name: Report on etcd's certificates
  hosts: "{{ query('keelson.kube.private_play_hosts', 'etcd', 'control_plane', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Report
      ansible.builtin.import_role:
        name: keelson.kube.etcd_certs
        tasks_from: report
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
