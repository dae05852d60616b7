---
- name: Compare the cluster with the inventory
  ansible.builtin.import_playbook: keelson.kube.cluster_status
