---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
etcd_snapshot_dir: "{{ etcd_backup_prefix | default('/var/backups') }}/etcd"
etcd_snapshot_env_file: "{{ etcd_members_env_file | default('/etc/etcd.env') }}"
etcd_snapshot_fetch_dir: ""
etcd_snapshot_keep: 0
etcd_snapshot_manifest_dir: "{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}"
