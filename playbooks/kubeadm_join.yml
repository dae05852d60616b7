---
# The role publishes the hosts that it joined as the custom statistic kubeadm_join_joined.
- name: Join the hosts to the cluster
  hosts: "{{ query('keelson.kube.hosts', 'control_plane', 'node', pattern=true) }}"
  gather_facts: false
  roles:
    - keelson.kube.kubeadm_join
