---
# The role publishes its summary as the custom statistic kubeadm_leave.
- name: Take the hosts of kubeadm_leave_hosts out of the cluster
  hosts: "{{ query('keelson.kube.private_play_hosts', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Remove the hosts
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_leave
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
