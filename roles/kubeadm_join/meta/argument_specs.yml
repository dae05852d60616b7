---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Joins the hosts that have not joined, and finishes joins that stopped half-way, through any live control-plane host.
      - Needs root and no gathered facts, and works under C(--limit). It does not run C(kubeadm init).
    options:
      kubeadm_join_api_port:
        description: The port of the control-plane hosts' API servers. Defaults to C(kube_apiserver_port), or 6443.
        type: int
      kubeadm_join_api_servers:
        default: []
        description: The API servers to try, as HOST:PORT or URLs. When empty, C(kubeadm_discovery_address) and every control-plane host.
        elements: str
        type: list
      kubeadm_join_api_timeout:
        default: 180s
        description: How long to wait for an API server, for the Node's name to be free, for the Node to register, and for a resumed control plane. Give seconds, or text such as C(3m).
        type: raw
      kubeadm_join_bin_dir:
        description: The folder that holds kubeadm. Defaults to C(bin_dir), or the first of C(/usr/local/bin), C(/usr/bin) and C(/opt/bin) that does.
        type: str
      kubeadm_join_cert_dir:
        description: The folder of C(ca.crt). Defaults to C(kube_cert_dir), or the cluster's C(certificatesDir).
        type: str
      kubeadm_join_config_dir:
        description: Where the node's kubeconfigs, manifests and join configuration are. Defaults to C(kube_config_dir), or C(/etc/kubernetes).
        type: str
      kubeadm_join_cri_socket:
        description: The container runtime's socket. Defaults to C(cri_socket), that of C(container_manager), or what kubeadm detects.
        type: str
      kubeadm_join_discovery_timeout:
        description: How long kubeadm may take to find and verify the cluster. Defaults to C(discovery_timeout), or C(5m0s).
        type: raw
      kubeadm_join_external_ca:
        description: Whether you have placed each host's certificates yourself, for kubeadm's external CA mode. Defaults to C(kube_external_ca_mode).
        type: bool
      kubeadm_join_file_discovery:
        description: Whether kubeadm finds the cluster through a kubeconfig file, with no anonymous access. Defaults to C(kubeadm_use_file_discovery), or C(remove_anonymous_access).
        type: bool
      kubeadm_join_ignore_preflight_errors:
        description: kubeadm's preflight checks whose errors are only warnings. Defaults to C(kubeadm_ignore_preflight_errors).
        elements: str
        type: list
      kubeadm_join_kubeadm_timeouts:
        default: {}
        description: The timeouts of kubeadm's JoinConfiguration, by name, such as C(tlsBootstrap). They need a kubeadm that takes v1beta4.
        type: dict
      kubeadm_join_kubelet_extra_args:
        default: {}
        description: Flags for the kubelet, named without their dashes.
        type: dict
      kubeadm_join_node_labels:
        description: Labels that the Node gets and keeps. When not set, C(node_labels). No other label is removed.
        type: raw
      kubeadm_join_node_name:
        description: The Node's name. Defaults to C(kube_override_hostname), or the inventory name. When C(kube_override_hostname) is empty it is the host's own hostname, unless the host has joined under its inventory name.
        type: str
      kubeadm_join_node_taints:
        description: Taints that the Node gets and keeps, each as C(KEY=VALUE:EFFECT). When not set, C(node_taints). No other taint is removed.
        type: raw
      kubeadm_join_patches_dir:
        description: A folder of kubeadm patches. Defaults to C(kubeadm_patches_dir) when C(kubeadm_patches) has any.
        type: str
      kubeadm_join_phases_skip:
        default: []
        description: Phases of C(kubeadm join) to skip.
        elements: str
        type: list
      kubeadm_join_ready_timeout:
        default: 5m
        description: With C(kubeadm_join_wait_ready), how long to wait for each Node to be Ready, in seconds or as text such as C(5m).
        type: raw
      kubeadm_join_remove_stale_etcd_member:
        default: false
        description: With stacked etcd, remove a dead member that has the joining node's name, if the quorum survives.
        type: bool
      kubeadm_join_retries:
        default: 3
        description: How many more times to try a join after a failure that may go away, such as a timeout.
        type: int
      kubeadm_join_taints:
        description: The taints with which the Node registers, each as C(KEY=VALUE:EFFECT) or as a mapping of C(key), C(value) and C(effect). When not set, a control-plane host or a host of C(calico_rr) is tainted unless it is also in C(kube_node).
        elements: raw
        type: list
      kubeadm_join_timeout:
        default: 10m
        description: How long one run of kubeadm may take before it is ended, in seconds or as text such as C(10m).
        type: raw
      kubeadm_join_token:
        description: A bootstrap token to use as it is, and not revoke. Defaults to C(kubeadm_token). When empty, one is made.
        no_log: true
        type: raw
      kubeadm_join_token_ttl:
        default: 1h
        description: How long the run's bootstrap token lasts, should the run die before revoking it. Give seconds, or text such as C(1h).
        type: raw
      kubeadm_join_validate:
        description: Have kubeadm validate the configuration. Defaults to C(kubeadm_config_validate_enabled), or true.
        type: bool
      kubeadm_join_wait_ready:
        default: false
        description: Wait until each Node is Ready, which needs a pod network.
        type: bool
    short_description: Join control-plane hosts and workers to a kubeadm cluster
