---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Streams a snapshot into a file on the first healthy member that can take it. etcd may be external or stacked.
      - Publishes the file's host, path and checksum as the statistic C(etcd_snapshot).
    options:
      etcd_snapshot_dir:
        description: The directory on the member for the snapshot. If it is missing, it is made with mode 0700. By default C(etcd) in C(etcd_backup_prefix), else C(/var/backups/etcd).
        type: str
      etcd_snapshot_env_file:
        description: The environment file of an external member, which replaces what systemd says of its unit. By default C(etcd_members_env_file), else C(/etc/etcd.env).
        type: str
      etcd_snapshot_fetch_dir:
        description: An absolute path on the controller, of a directory that gets a copy of the snapshot. When empty, none is fetched.
        type: str
      etcd_snapshot_keep:
        default: 0
        description: How many of this role's snapshots to keep on that member, the new one included. 0 keeps all.
        type: int
      etcd_snapshot_manifest_dir:
        description: The directory of a stacked member's manifest. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests).
        type: str
    short_description: Save a verified snapshot of etcd
