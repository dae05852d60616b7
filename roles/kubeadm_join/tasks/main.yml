---
- name: Find out whether each host has joined
  keelson.kube.kubeadm_join_step:
    step: inspect
    api_servers: "{{ kubeadm_join_api_servers }}"
    bind_port: "{{ kubeadm_join_api_port }}"
    api_timeout: "{{ kubeadm_join_api_timeout }}"
    node_name: "{{ kubeadm_join_node_name }}"
    kubelet_api_server: "{{ kube_apiserver_endpoint }}"
    token: "{{ kubeadm_join_token }}"
    external_ca: "{{ kubeadm_join_external_ca | bool }}"
    skip_phases: "{{ kubeadm_join_phases_skip }}"
    wait_ready: "{{ kubeadm_join_wait_ready }}"
    ready_timeout: "{{ kubeadm_join_ready_timeout }}"
  register: __kubeadm_join_found

- name: Join the hosts that have not
  ansible.builtin.include_tasks: join.yml
  when: __kubeadm_join_found.pending
