# Generated from the Go declaration by "make docs". The module itself is a binary,
# which the action plugin of the same name runs.

DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Predicts its changes without making them.
    support: full
  diff_mode:
    description: Shows what changes.
    support: full
  platform:
    description: Runs on Linux, on amd64 and arm64.
    platforms: posix
    support: N/A
author: The keelson.kube maintainers (!UNKNOWN)
description:
  - Streams a snapshot from a healthy etcd member into a new file on the task's host. The file gets its name only once
    its checksum is verified, and has mode 0600.
  - On a member's host it needs no arguments, since it reads that member's own settings. When no member is healthy, it
    takes the member that is furthest ahead, and warns.
module: etcd_snapshot
notes:
  - It refuses to leave less than 256 MB free, so that a disk which it shares with etcd does not fill.
  - The role keelson.kube.etcd_snapshot also chooses the host, and can fetch the file to the controller.
options:
  cacert:
    description:
      - The file of the CA that signed the certificates of C(endpoints).
    type: path
  cert:
    description:
      - The file of the client certificate to show to C(endpoints).
    type: path
  dir:
    default: /var/backups/etcd
    description:
      - The directory for the snapshot. If it is missing, it is made with mode 0700.
    type: path
  endpoints:
    description:
      - The members, as URLs or as HOST:PORT, which means https when C(cacert) or C(cert) is given. A user and a
        password in a URL are not used. With these, neither C(env_file) nor C(manifest) is read.
    elements: str
    type: list
  env_file:
    default: /etc/etcd.env
    description:
      - The environment file of this host's external member, which names its address and certificates.
    type: path
  keep:
    default: 0
    description:
      - How many of this host's snapshots to keep in C(dir), the new one included. 0 keeps all. Only files that this
        module named are removed, and only after a snapshot of a healthy member. If etcd's data does not go on from
        those files, none is removed and the task fails.
    type: int
  key:
    description:
      - The file of the key that belongs to C(cert).
    type: path
  manifest:
    default: /etc/kubernetes/manifests/etcd.yaml
    description:
      - The manifest of this host's stacked member. If it exists, it is read in place of C(env_file).
    type: path
short_description: Save a verified snapshot of etcd, with no etcdctl
"""

EXAMPLES = r"""
- name: Save a snapshot on a member, and keep the last seven
  keelson.kube.etcd_snapshot:
    keep: 7

- name: Save one on a host that is no member
  keelson.kube.etcd_snapshot:
    endpoints: [https://10.0.0.1:2379, https://10.0.0.2:2379]
    cacert: /etc/ssl/etcd/ssl/ca.pem
    cert: /etc/ssl/etcd/ssl/node-backup.pem
    key: /etc/ssl/etcd/ssl/node-backup-key.pem
"""

RETURN = r"""
checksum:
  description: The SHA-256 of the database, which the file also ends in.
  returned: unless in check mode
  type: str
healthy:
  description: Whether the member that gave the snapshot was healthy. If not, the snapshot may lack the last writes.
  returned: success
  type: bool
member:
  description: The URL of the member that gave the snapshot.
  returned: success
  type: str
path:
  description: The snapshot's file. Its name has the host, the time and the revision.
  returned: success
  type: str
removed:
  description: The older snapshots that C(keep) removed.
  elements: str
  returned: success
  type: list
revision:
  description: The member's revision just before the snapshot.
  returned: success
  type: int
size:
  description: The file's size in bytes. Under check mode, the database's.
  returned: success
  type: int
"""
