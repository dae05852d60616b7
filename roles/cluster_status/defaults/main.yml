---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
cluster_status_apiserver_names: "{{ kubeadm_certs_apiserver_names | default([supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list) }}"
cluster_status_etcd_cert_dir: "{{ etcd_certs_dir | default(etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl')) }}"
cluster_status_etcd_events: "{{ etcd_certs_events_cluster | default(etcd_events_cluster_enabled | default(false)) }}"
cluster_status_etcd_events_http_port: "{{ etcd_certs_events_http_port | default(0) }}"
cluster_status_etcd_http_port: "{{ etcd_certs_http_port | default(0) }}"
cluster_status_json_file: ""
cluster_status_warn_days: 30
cluster_status_warn_quota_percent: 80
