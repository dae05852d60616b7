---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
etcd_restore_accept_foreign: false
etcd_restore_again: false
etcd_restore_confirm: false
etcd_restore_env_file: "{{ etcd_members_env_file | default('/etc/etcd.env') }}"
etcd_restore_etcdutl: "{{ bin_dir | default('/usr/local/bin') }}/etcdutl"
etcd_restore_manifest_dir: "{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}"
etcd_restore_off: []
etcd_restore_save_survivor: true
etcd_restore_snapshot: ""
etcd_restore_snapshot_dir: "{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}"
etcd_restore_start_command: "{{ etcd_members_start_command | default('systemctl start etcd') }}"
etcd_restore_stop_command: "{{ etcd_members_stop_command | default('systemctl stop etcd') }}"
etcd_restore_timeout: 300s
etcd_restore_unrelated: []
etcd_restore_update_endpoints: true
