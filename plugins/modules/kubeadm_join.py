# Generated from the Go declaration by "make docs". The module itself is a binary,
# which the action plugin of the same name runs.

DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Predicts its changes without making them.
    support: full
  diff_mode:
    description: Shows what changes.
    support: full
  platform:
    description: Runs on Linux, on amd64 and arm64.
    platforms: posix
    support: N/A
author: The keelson.kube maintainers (!UNKNOWN)
description:
  - Finds the host's state from its disk and the API server, writes the JoinConfiguration that the installed kubeadm
    takes, and runs C(kubeadm join), with retries.
  - A host has joined when its own Node exists and, on a control plane, is marked as one. A host of another cluster is
    left alone, with an error.
  - It never runs C(kubeadm reset). It removes only files that its own attempts made, and moves anything else that is
    in the way aside.
module: kubeadm_join
notes:
  - Needs root, kubeadm 1.29 to 1.36, and a kubelet that C(systemctl) controls. The kubelet's unit is enabled.
  - kubeadm is asked which phases and configuration versions it has. Versions 1.35 and 1.36 were read in their source,
    and not run.
  - The module alone does not take the cluster's hold. The role does, for a control plane.
  - The module alone carries no file from a peer. It refuses a control plane that lacks one which the cluster's
    configuration names.
  - Proxy variables are not passed to kubeadm, and no proxy is used to reach the cluster.
  - In check mode, a host that has to join still needs the token, with which the plan is made.
options:
  advertise_address:
    description:
      - The IP address of this host's API server and etcd member. A control plane needs it.
    type: str
  api_servers:
    description:
      - Addresses of the cluster's API servers, as HOST:PORT or URLs, best first. Each is tried. With stacked etcd,
        list the control-plane hosts themselves, since etcd is looked for on them.
    elements: str
    required: true
    type: list
  api_timeout:
    default: 180s
    description:
      - How long to wait for an API server, for an old Node of this name to stop being Ready, for the new one to
        register, and for the pods of a resumed control plane. Give seconds, or text such as C(3m).
    type: raw
  bin_dir:
    default: /usr/local/bin
    description:
      - The folder that holds kubeadm.
    type: path
  bind_port:
    default: 6443
    description:
      - The port of this host's API server.
    type: int
  ca_cert_hashes:
    description:
      - Hashes of the CA to trust, each C(sha256:) and 64 hexadecimal digits.
    elements: str
    type: list
  cert_dir:
    description:
      - The folder of C(ca.crt). The default is the cluster's C(certificatesDir).
    type: path
  certificate_key:
    description:
      - The key of C(kubeadm init phase upload-certs). Without it, a control plane needs the shared certificates in
        place.
    type: str
  cluster_info:
    description:
      - The kubeconfig in the ConfigMap C(kube-public/cluster-info). Its CA is pinned when O(ca_cert_hashes) is not
        given.
    type: str
  config_path:
    description:
      - Where to write the JoinConfiguration. The default is C(kubeadm-controlplane.yaml) or C(kubeadm-client.conf) in
        C(/etc/kubernetes).
    type: path
  control_plane:
    default: false
    description:
      - Join as a control plane, and not as a worker.
    type: bool
  cri_socket:
    description:
      - The container runtime's socket. By default kubeadm detects it.
    type: str
  discovery_file:
    description:
      - Use file discovery, with the kubeconfig at this path. O(cluster_info), if given, is written there.
    type: path
  discovery_timeout:
    default: 5m0s
    description:
      - How long kubeadm may take to find and verify the cluster, in seconds or as text such as C(5m).
    type: raw
  external_ca:
    default: false
    description:
      - Whether you have placed the certificates and kubeconfig files yourself, as kubeadm's external CA mode asks.
        Then nothing is downloaded.
    type: bool
  ignore_preflight_errors:
    description:
      - Preflight checks whose errors are only warnings, or C(all).
    elements: str
    type: list
  kubeadm_timeouts:
    description:
      - The timeouts of kubeadm's JoinConfiguration, by name, such as C(tlsBootstrap). They need a kubeadm that takes
        v1beta4.
    type: dict
  kubelet_api_server:
    description:
      - Where a worker's kubelet is to point once it has joined. While that address does not serve the cluster, the
        kubelet is left as it is, with a warning.
    type: str
  kubelet_extra_args:
    description:
      - Flags for the kubelet, named without their dashes.
    type: dict
  node_name:
    description:
      - The Node's name, which is put in lower case. The default is the host's name.
    type: str
  patches_dir:
    description:
      - A folder of kubeadm patches.
    type: path
  ready_timeout:
    default: 5m
    description:
      - With C(wait_ready), how long to wait for the Node to be Ready, in seconds or as text such as C(5m).
    type: raw
  remove_stale_etcd_member:
    default: false
    description:
      - With stacked etcd, remove a dead member that has this node's name, if the quorum survives.
    type: bool
  retries:
    default: 3
    description:
      - How many more times to try a join after a failure that may go away, such as a timeout.
    type: int
  retry_delay:
    default: 5s
    description:
      - The pause between attempts to join, in seconds or as text such as C(5s).
    type: raw
  skip_phases:
    description:
      - Phases of C(kubeadm join) to skip.
    elements: str
    type: list
  taints:
    description:
      - The Node's taints, each as a mapping or as C(KEY=VALUE:EFFECT). By default kubeadm taints a control plane, and
        an empty list prevents that.
    elements: raw
    suboptions:
      effect:
        choices:
          - NoSchedule
          - PreferNoSchedule
          - NoExecute
        description:
          - What the taint does to pods that do not tolerate it.
        required: true
        type: str
      key:
        description:
          - The taint's key.
        required: true
        type: str
      value:
        description:
          - The taint's value.
        type: str
    type: list
  timeout:
    default: 10m
    description:
      - How long one run of kubeadm may take before it is ended with its children, in seconds or as text such as
        C(10m).
    type: raw
  token:
    description:
      - A bootstrap token. A host that has joined needs none.
    type: str
  unsafe_skip_ca_verification:
    default: false
    description:
      - Trust any server that knows the token, without checking the cluster's CA.
      - Excludes C(ca_cert_hashes).
      - Excludes C(cluster_info).
      - Excludes C(discovery_file).
    type: bool
  validate:
    default: true
    description:
      - Have kubeadm validate the configuration before it is put in place.
    type: bool
  wait_ready:
    default: false
    description:
      - Wait until the Node is Ready, which needs a pod network.
    type: bool
short_description: Join a host to a kubeadm cluster, or finish a join that stopped half-way
"""

EXAMPLES = r"""
- name: Join a worker
  keelson.kube.kubeadm_join:
    api_servers: ["10.0.0.11:6443", "10.0.0.12:6443"]
    token: "{{ join_token }}"
    ca_cert_hashes: ["{{ ca_hash }}"]

- name: Join control-plane hosts, one at a time
  keelson.kube.kubeadm_join:
    api_servers: ["10.0.0.11:6443", "10.0.0.12:6443"]
    token: "{{ join_token }}"
    ca_cert_hashes: ["{{ ca_hash }}"]
    control_plane: true
    advertise_address: "{{ ip }}"
    certificate_key: "{{ certificate_key }}"
  throttle: 1
"""

RETURN = r"""
actions:
  description: Each change, in order.
  elements: str
  returned: changed
  type: list
backup_files:
  description: The backups that were made.
  elements: str
  returned: when a file was replaced
  type: list
join_attempts:
  description: Each attempt, from the first, with the C(phase) and the C(error) of one that failed.
  elements: dict
  returned: when a join was tried
  type: list
reason:
  description: What showed the host to be in its C(state).
  returned: success
  type: str
state:
  description: The state that the host was found in. One of C(not_joined), C(half_joined), C(joined) and
    C(other_cluster).
  returned: success
  type: str
"""
