---
- name: Save a snapshot of etcd
  hosts: "{{ query('keelson.kube.private_play_hosts', 'etcd') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Save the snapshot
      ansible.builtin.import_role:
        name: keelson.kube.etcd_snapshot
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
