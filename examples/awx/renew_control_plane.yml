---
- name: Renew the control plane's certificates
  ansible.builtin.import_playbook: keelson.kube.kubeadm_certs
