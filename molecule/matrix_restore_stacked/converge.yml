---
- name: Join the other hosts
  ansible.builtin.import_playbook: keelson.kube.kubeadm_join
