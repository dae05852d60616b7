---
- name: Say what each host needs
  ansible.builtin.debug:
    msg: >-
      {{ inventory_hostname }} is to {{ 'join' if __kubeadm_join_found.state == 'not_joined' else 'be repaired' }}:
      {{ __kubeadm_join_found.reason }}

- name: Join with credentials made for this run
  vars:
    __kubeadm_join_control_plane: "{{ inventory_hostname in endpoint_facts_cluster.control_plane }}"
  block:
    - name: Get a token and a certificate key from a live control-plane host
      keelson.kube.kubeadm_join_step:
        step: grant
        api_servers: "{{ kubeadm_join_api_servers }}"
        bind_port: "{{ kubeadm_join_api_port }}"
        api_timeout: "{{ kubeadm_join_api_timeout }}"
        bin_dir: "{{ hostvars[item].kubeadm_join_bin_dir | default(hostvars[item].bin_dir) | default(kubeadm_join_bin_dir) }}"
        kubeadm_config: "{{ kubeadm_join_config_dir }}/kubeadm-config.yaml"
        token_ttl: "{{ kubeadm_join_token_ttl }}"
      loop: "{{ endpoint_facts_cluster.control_plane }}"
      loop_control:
        extended: true
      delegate_to: "{{ item }}"
      run_once: true

    - name: Join the control-plane hosts, one at a time
      keelson.kube.kubeadm_join_step: &join
        step: join
        control_plane: "{{ __kubeadm_join_control_plane | bool }}"
        api_servers: "{{ kubeadm_join_api_servers }}"
        bind_port: "{{ kubeadm_join_api_port }}"
        node_name: "{{ kubeadm_join_node_name }}"
        advertise_address: "{{ kube_apiserver_address }}"
        kubelet_api_server: "{{ kube_apiserver_endpoint }}"
        token: "{{ kubeadm_join_token }}"
        discovery_file: >-
          {{ kubeadm_join_config_dir ~ '/cluster-info-discovery-kubeconfig.yaml' if kubeadm_join_file_discovery | bool else '' }}
        external_ca: "{{ kubeadm_join_external_ca }}"
        bin_dir: "{{ kubeadm_join_bin_dir }}"
        config_path: >-
          {{ kubeadm_join_config_dir }}/kubeadm-{{ 'controlplane.yaml' if __kubeadm_join_control_plane | bool else 'client.conf' }}
        cert_dir: "{{ kubeadm_join_cert_dir }}"
        validate: "{{ kubeadm_join_validate }}"
        cri_socket: "{{ kubeadm_join_cri_socket }}"
        taints: "{{ kubeadm_join_taints | default(omit) }}"
        kubelet_extra_args: "{{ kubeadm_join_kubelet_extra_args }}"
        patches_dir: "{{ kubeadm_join_patches_dir }}"
        skip_phases: "{{ kubeadm_join_phases_skip }}"
        ignore_preflight_errors: "{{ kubeadm_join_ignore_preflight_errors }}"
        remove_stale_etcd_member: "{{ kubeadm_join_remove_stale_etcd_member }}"
        retries: "{{ kubeadm_join_retries }}"
        timeout: "{{ kubeadm_join_timeout }}"
        api_timeout: "{{ kubeadm_join_api_timeout }}"
        discovery_timeout: "{{ kubeadm_join_discovery_timeout }}"
        kubeadm_timeouts: "{{ kubeadm_join_kubeadm_timeouts }}"
        wait_ready: "{{ kubeadm_join_wait_ready }}"
        ready_timeout: "{{ kubeadm_join_ready_timeout }}"
      when: __kubeadm_join_control_plane | bool
      throttle: 1

    - name: Join the workers
      keelson.kube.kubeadm_join_step: *join
      when: not __kubeadm_join_control_plane | bool

  always:
    - name: Revoke the token and the uploaded certificates
      keelson.kube.kubeadm_join_step:
        step: revoke
        api_servers: "{{ kubeadm_join_api_servers }}"
        bind_port: "{{ kubeadm_join_api_port }}"
        api_timeout: 10s
      loop: "{{ endpoint_facts_cluster.control_plane }}"
      loop_control:
        extended: true
      delegate_to: "{{ item }}"
      run_once: true
