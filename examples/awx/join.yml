---
- name: Join nodes
  ansible.builtin.import_playbook: keelson.kube.kubeadm_join
