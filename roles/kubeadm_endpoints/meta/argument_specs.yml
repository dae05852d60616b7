---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Gives each API server, and the ConfigMap kubeadm-config, the etcd members that the inventory has.
      - Points the ConfigMaps and the kubeconfigs away from a control-plane host that has left.
      - Needs root and no gathered facts. It reaches every host of the cluster, also outside the play and C(--limit).
    options:
      kubeadm_endpoints_departed:
        default: []
        description: Addresses or DNS names of control-plane hosts that have left. It is needed only for a host whose Node was deleted by something other than C(kubeadm_leave), since its address then looks like a load balancer's.
        elements: str
        type: list
      kubeadm_endpoints_node_name:
        description: The name of a control-plane host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name.
        type: str
      kubeadm_endpoints_timeout:
        default: 180s
        description: How long to wait for each API server, in seconds or as text such as C(3m).
        type: raw
    short_description: Make a kubeadm cluster's endpoints follow the inventory
