---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
kubeadm_endpoints_departed: []
kubeadm_endpoints_node_name: "{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}"
kubeadm_endpoints_timeout: 180s
