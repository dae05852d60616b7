---
- name: Make the endpoints follow the inventory
  ansible.builtin.import_playbook: keelson.kube.kubeadm_endpoints
