---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
etcd_members_env_file: /etc/etcd.env
etcd_members_events_cluster: "{{ etcd_events_cluster_enabled | default(false) }}"
etcd_members_events_env_file: /etc/etcd-events.env
etcd_members_events_start_command: systemctl start etcd-events
etcd_members_events_stop_command: systemctl stop etcd-events
etcd_members_manifest_dir: "{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}"
etcd_members_remove: []
etcd_members_replace: []
etcd_members_snapshot: true
etcd_members_snapshot_dir: "{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}"
etcd_members_start_command: systemctl start etcd
etcd_members_stop_command: systemctl stop etcd
etcd_members_timeout: 300
etcd_members_update_endpoints: true
