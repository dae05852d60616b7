---
# meta/argument_specs.yml describes these. Each falls back on kubespray's variable, where there is one.
kubeadm_endpoints_departed: []
kubeadm_endpoints_timeout: 180s
kubeadm_endpoints_node_name: "{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}"
