---
# The role publishes its summary as the custom statistic kubeadm_endpoints.
- name: Make the cluster's endpoints follow the inventory
  hosts: "{{ query('keelson.kube.private_play_hosts', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Converge the endpoints
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_endpoints
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
