---
# meta/argument_specs.yml describes these. Each falls back on kubespray's variable, where there is one.
kubeadm_endpoints_departed: []
kubeadm_endpoints_timeout: 180s
kubeadm_endpoints_node_name: "{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}"
kubeadm_endpoints_etcd_http_port: "{{ etcd_certs_http_port | default(0) }}"
kubeadm_endpoints_etcd_events_http_port: "{{ etcd_certs_events_http_port | default(0) }}"
