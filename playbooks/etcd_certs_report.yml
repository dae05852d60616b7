---
- name: Report on etcd's certificates
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  gather_facts: false
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: keelson.kube.etcd_certs
        tasks_from: report
