---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Drains the named hosts, points the cluster away from them, and removes their stacked etcd members and their Nodes.
      - On a host that answers, it stops kubelet and the control plane, and sets their state aside. It deletes no etcd data.
      - Needs root and no gathered facts. It reaches the hosts that it needs, also outside the play and C(--limit).
    options:
      kubeadm_leave_api_timeout:
        default: 60s
        description: How long to wait for an API server, or for etcd to allow a removal, in seconds or as text such as C(1m).
        type: raw
      kubeadm_leave_dead:
        description: Your word that those of the named hosts that do not answer are off. A host whose kubelet or stacked etcd member is still at work is refused all the same. Defaults to C(allow_ungraceful_removal), or false.
        type: bool
      kubeadm_leave_delete_bare_pods:
        default: false
        description: Whether a drain may delete pods that no controller would make again.
        type: bool
      kubeadm_leave_delete_emptydir_data:
        default: false
        description: Whether a drain may evict pods that have an C(emptyDir) volume, whose data is then lost.
        type: bool
      kubeadm_leave_drain_grace_period:
        description: The seconds that an evicted pod gets to stop, or -1 for each pod's own setting. Defaults to C(drain_grace_period), or -1.
        type: int
      kubeadm_leave_drain_timeout:
        description: How long to wait for each Node's pods to go, in seconds or as text such as C(6m). Defaults to C(drain_timeout), or 360 seconds.
        type: raw
      kubeadm_leave_hosts:
        description: The hosts to remove, as a list or joined by commas. Give a host's inventory name, or its Node's name when the inventory no longer has it. Patterns are refused. Defaults to C(node).
        elements: str
        type: list
      kubeadm_leave_node_name:
        description: The name of a host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name. When C(kube_override_hostname) is empty, it is the name in the certificate of the host's kubelet.
        type: str
    short_description: Take live or dead hosts out of a kubeadm cluster
