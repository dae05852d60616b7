---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
kubeadm_join_api_port: "{{ kube_apiserver_port | default(6443 if loadbalancer_apiserver is defined else apiserver_access_port | default(6443)) }}"
kubeadm_join_api_servers: []
kubeadm_join_api_timeout: 180s
kubeadm_join_bin_dir: "{{ bin_dir | default('/usr/local/bin') }}"
kubeadm_join_cert_dir: "{{ kube_cert_dir | default('') }}"
kubeadm_join_config_dir: "{{ kube_config_dir | default('/etc/kubernetes') }}"
kubeadm_join_cri_socket: "{{ cri_socket | default('') }}"
kubeadm_join_discovery_timeout: "{{ discovery_timeout | default('5m0s') }}"
kubeadm_join_external_ca: "{{ kube_external_ca_mode | default(false) }}"
kubeadm_join_file_discovery: "{{ kubeadm_use_file_discovery | default(remove_anonymous_access | default(false)) }}"
kubeadm_join_ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors | default([]) }}"
kubeadm_join_kubeadm_timeouts: {}
kubeadm_join_kubelet_extra_args: {}
kubeadm_join_node_name: "{{ kube_override_hostname | default('') }}"
kubeadm_join_patches_dir: "{{ kubeadm_patches_dir | default(kubeadm_join_config_dir ~ '/patches') if kubeadm_patches | default([]) else '' }}"
kubeadm_join_phases_skip: []
kubeadm_join_ready_timeout: 5m
kubeadm_join_remove_stale_etcd_member: false
kubeadm_join_retries: 3
kubeadm_join_timeout: 10m
kubeadm_join_token: "{{ kubeadm_token | default('') }}"
kubeadm_join_token_ttl: 1h
kubeadm_join_validate: "{{ kubeadm_config_validate_enabled | default(true) }}"
kubeadm_join_wait_ready: false
