---
- name: Replace etcd's CA
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Rotate
      ansible.builtin.import_role:
        name: keelson.kube.etcd_certs
        tasks_from: rotate
