---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
kubeadm_certs_apiserver_names: "{{ [supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list }}"
kubeadm_certs_bin_dir: "{{ kubeadm_join_bin_dir | default(bin_dir | default('/usr/local/bin')) }}"
kubeadm_certs_external_ca: "{{ kube_external_ca_mode | default(false) }}"
kubeadm_certs_force: false
kubeadm_certs_renew_days: 30
kubeadm_certs_restart_timeout: 240
kubeadm_certs_validity: "{{ kube_cert_validity_period | default('') }}"
