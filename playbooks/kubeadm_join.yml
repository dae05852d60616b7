---
# The role publishes the hosts that it joined as the custom statistic kubeadm_join_joined.
- name: Join the hosts to the cluster
  hosts: "{{ query('keelson.kube.private_play_hosts', 'control_plane', 'node', 'route_reflector') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the inventory as kubespray does
      ansible.builtin.import_tasks: tasks/groups.yml

    - name: Converge the nodes
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_join
        # The binary checks the same values, and this would cost every host one more task.
        rolespec_validate: false
