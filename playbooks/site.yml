---
- name: Endpoints
  ansible.builtin.import_playbook: endpoint_facts.yml

- name: Certificates
  ansible.builtin.import_playbook: etcd_certs.yml

- name: Joins
  ansible.builtin.import_playbook: kubeadm_join.yml

- name: Warn of what still differs from the inventory
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Compare
      ansible.builtin.import_role:
        name: keelson.kube.cluster_status
        tasks_from: warn
        rolespec_validate: false
