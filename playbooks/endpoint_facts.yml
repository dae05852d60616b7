---
- name: Work out the cluster's endpoints
  hosts: "{{ query('keelson.kube.private_play_hosts', 'etcd', 'control_plane', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Work them out, and explain them
      ansible.builtin.import_role:
        name: keelson.kube.endpoint_facts
        tasks_from: explain
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
