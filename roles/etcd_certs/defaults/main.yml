---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
etcd_certs_alt_ips: "{{ etcd_cert_alt_ips | default([]) }}"
etcd_certs_alt_names: "{{ etcd_cert_alt_names | default(['etcd', 'etcd.kube-system', 'etcd.kube-system.svc', 'etcd.kube-system.svc.' ~ dns_domain | default(cluster_name | default('cluster.local'))]) }}"
etcd_certs_apiserver_manifest: "{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}/kube-apiserver.yaml"
etcd_certs_ca_days: "{{ certificates_duration | default(36500) }}"
etcd_certs_ca_file: ""
etcd_certs_ca_key_file: ""
etcd_certs_client: "{{ calico_datastore | default('kdd') == 'etcd' if kube_network_plugin | default('calico') == 'calico' else kube_network_plugin in ['flannel', 'cilium'] or cilium_deploy_additionally | default(false) | bool }}"
etcd_certs_client_restart_command: ""
etcd_certs_clients: []
etcd_certs_days: "{{ certificates_duration | default(36500) }}"
etcd_certs_dir: "{{ etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl') }}"
etcd_certs_dir_mode: "{{ '%04o' % etcd_cert_dir_mode if etcd_cert_dir_mode | default('') is number else etcd_cert_dir_mode | default('') }}"
etcd_certs_drop_names: []
etcd_certs_events_cluster: "{{ etcd_events_cluster_enabled | default(false) }}"
etcd_certs_events_http_port: 0
etcd_certs_events_restart_command: systemctl restart etcd-events
etcd_certs_force: false
etcd_certs_group: "{{ etcd_cert_group | default('') }}"
etcd_certs_http_port: 0
etcd_certs_key_size: "{{ 0 if etcd_certs_key_type == 'ecdsa' else certificates_key_size | default(0) }}"
etcd_certs_key_type: ""
etcd_certs_link_dirs: "{{ [calico_cert_dir | default('/etc/calico/certs'), cilium_cert_dir | default('/etc/cilium/certs')] }}"
etcd_certs_mode: "{{ '%04o' % etcd_cert_dir_mode if etcd_cert_dir_mode | default('') is number else etcd_cert_dir_mode | default('') }}"
etcd_certs_new_ca_file: ""
etcd_certs_new_ca_key_file: ""
etcd_certs_owner: "{{ etcd_owner | default('') }}"
etcd_certs_prune: false
etcd_certs_restart_command: systemctl restart etcd
etcd_certs_restart_timeout: 120
etcd_certs_snapshot: true
etcd_certs_snapshot_dir: "{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}"
etcd_certs_warn_days: 30
