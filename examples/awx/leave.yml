---
- name: Remove hosts
  ansible.builtin.import_playbook: keelson.kube.kubeadm_leave
