---
- name: Report on etcd's certificates
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Report
      ansible.builtin.import_role:
        name: keelson.kube.etcd_certs
        tasks_from: report
