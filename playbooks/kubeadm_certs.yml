---
- name: Renew the control plane's certificates
  hosts: "{{ query('keelson.kube.private_play_hosts', 'control_plane') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Renew what is due
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_certs
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
