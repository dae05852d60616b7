---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Adds the hosts of the etcd group that are no members, replaces members that have lost their data, and follows changed addresses.
      - Removes a member only when C(etcd_members_remove) lists it. With stacked etcd it only reports.
    options:
      etcd_members_env_file:
        default: /etc/etcd.env
        description: etcd's environment file, under a start command of your own. Otherwise systemd is asked. A missing one is made from a healthy member's.
        type: str
      etcd_members_events_cluster:
        description: Whether the hosts also run etcd-events, which is then converged too. By default C(etcd_events_cluster_enabled).
        type: bool
      etcd_members_events_env_file:
        default: /etc/etcd-events.env
        description: The environment file that the unit of etcd-events reads.
        type: str
      etcd_members_events_start_command:
        default: systemctl start etcd-events
        description: The shell command that starts etcd-events.
        type: str
      etcd_members_events_stop_command:
        default: systemctl stop etcd-events
        description: The shell command that stops etcd-events.
        type: str
      etcd_members_manifest_dir:
        description: The directory of the static pods' manifests. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests).
        type: str
      etcd_members_remove:
        default: []
        description: The members to remove, each by its host's name, its own name, its address or its ID. Take the host out of the etcd group first.
        elements: str
        type: list
      etcd_members_replace:
        default: []
        description: The hosts of the etcd group whose members are to get the others' data in place of their own, which is set aside. A member that is seen to serve the same data is left alone.
        elements: str
        type: list
      etcd_members_snapshot:
        default: true
        description: Whether to take a snapshot before the first change. If that snapshot fails, nothing is changed.
        type: bool
      etcd_members_snapshot_dir:
        description: The directory for the snapshot before the first change. By default C(etcd_snapshot_dir), else C(/var/backups/etcd).
        type: str
      etcd_members_start_command:
        default: systemctl start etcd
        description: The shell command that starts etcd. With any but the default, the role does not check, enable or disable a unit.
        type: str
      etcd_members_stop_command:
        default: systemctl stop etcd
        description: The shell command that stops etcd.
        type: str
      etcd_members_timeout:
        default: 300
        description: Seconds to wait for each stop, for etcd to accept each change, and for a new member to catch up.
        type: int
      etcd_members_update_endpoints:
        default: true
        description: Whether to run keelson.kube.kubeadm_endpoints after an addition and before a removal.
        type: bool
    short_description: Make an external etcd's members match the inventory
