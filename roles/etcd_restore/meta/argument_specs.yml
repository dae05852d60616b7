---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Restores every member, external or stacked, whether or not there is a quorum. The control plane is stopped meanwhile.
      - Every change that was made after the snapshot is lost. The old data is renamed, and not deleted.
    options:
      etcd_restore_accept_foreign:
        default: false
        description: Whether to restore a snapshot that seems to be another cluster's, or whose Secrets the API servers cannot read.
        type: bool
      etcd_restore_again:
        default: false
        description: Whether to begin anew with a snapshot that was restored before. When false, that restore is finished, or left alone.
        type: bool
      etcd_restore_confirm:
        default: false
        description: Whether to go ahead with the restore. When false, the role says what would be lost, and fails.
        type: bool
      etcd_restore_env_file:
        description: The environment file of an external member, under a start command of your own. By default C(etcd_members_env_file), else C(/etc/etcd.env).
        type: str
      etcd_restore_etcdutl:
        description: The path of etcdutl, 3.5.10 or later, on each member. By default it is in C(bin_dir), else in C(/usr/local/bin).
        type: str
      etcd_restore_manifest_dir:
        description: The directory of the static pods' manifests. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests).
        type: str
      etcd_restore_off:
        default: []
        description: The names or addresses of members that the inventory lacks, that do not answer, and that you know to be off.
        elements: str
        type: list
      etcd_restore_save_survivor:
        default: true
        description: Whether to save a snapshot of the old data, from the member that is furthest ahead once all have stopped.
        type: bool
      etcd_restore_snapshot:
        description: The absolute path of the snapshot to restore, on the controller or on any member.
        type: str
      etcd_restore_snapshot_dir:
        description: The directory on each member for the snapshot of the old data, and for a copy of the snapshot to restore. By default C(etcd_snapshot_dir), else C(/var/backups/etcd).
        type: str
      etcd_restore_start_command:
        description: The shell command that starts an external member. By default C(etcd_members_start_command), else C(systemctl start etcd).
        type: str
      etcd_restore_stop_command:
        description: The shell command that stops an external member. By default C(etcd_members_stop_command), else C(systemctl stop etcd).
        type: str
      etcd_restore_timeout:
        default: 300s
        description: How long to wait for each program to stop, and for each member and API server to be healthy again.
        type: raw
      etcd_restore_unrelated:
        default: []
        description: The addresses of former members at which another cluster's etcd runs, which no client of this cluster uses.
        elements: str
        type: list
      etcd_restore_update_endpoints:
        default: true
        description: Whether to run keelson.kube.kubeadm_endpoints afterwards, since the snapshot may list members that are gone.
        type: bool
    short_description: Bring etcd back from a snapshot
