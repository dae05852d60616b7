---
- name: Join the other hosts
  ansible.builtin.import_playbook: keelson.kube.kubeadm_join

- name: Make the hosts differ
  ansible.builtin.import_playbook: ../lab/playbooks/respell.yml
