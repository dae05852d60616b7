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
  - Gives a directory a CA, a member and an admin pair for each member, and a client pair for each node, under
    kubespray's file names.
  - It issues a certificate only for a reason, which it returns. Renewal keeps a good key, so a live etcd needs no
    restart. It never replaces a CA.
module: etcd_certs
notes:
  - The role keelson.kube.etcd_certs does this for a whole cluster, and takes each file to the hosts that need it.
options:
  alt_names:
    description:
      - DNS names and addresses for every member's certificate, besides localhost and the loopback addresses.
    elements: str
    type: list
  ca_days:
    default: 36500
    description:
      - How many days a new CA lasts.
    type: int
  ca_file:
    description:
      - Your own CA, on the host, as PEM or DER. Of a chain, only the issuing CA goes into C(ca.pem). It never replaces
        another CA.
    type: path
  ca_key_file:
    description:
      - The key of the CA in C(ca_file), on the host, with no passphrase.
    type: path
  clients:
    description:
      - The programs that get a client pair, as C(client-NAME).
    elements: str
    type: list
  create_ca:
    default: true
    description:
      - Allow making a CA, where there is no trace of one.
    type: bool
  days:
    default: 36500
    description:
      - How many days a new certificate lasts. It never outlives its CA.
    type: int
  dir:
    aliases:
      - path
    default: /etc/ssl/etcd/ssl
    description:
      - The certificate directory.
    type: path
  dir_mode:
    description:
      - The directory's mode. A new one gets 0700 when this is not set.
    type: raw
  drop_names:
    description:
      - DNS names and addresses to take out of every certificate. A reissue keeps all the others that a certificate
        has.
    elements: str
    type: list
  force:
    default: false
    description:
      - Replace every certificate and key, but never the CA.
    type: bool
  group:
    description:
      - The group of the directory and its files. When not set, files keep theirs and new ones follow the directory.
    type: str
  key_size:
    description:
      - 'The size of a key in bits: 2048 (the default) to 8192 for RSA; 256 (the default), 384 or 521 for ECDSA. With
        C(key_type), keys of any other size are replaced; without, only smaller RSA keys.'
    type: int
  key_type:
    choices:
      - rsa
      - ecdsa
    description:
      - The type of the private keys. Keys of any other type are replaced. When not set, existing keys are kept and new
        ones are RSA.
    type: str
  members:
    description:
      - The etcd members. Each is a name, or a mapping of C(name) and C(names), its addresses and further DNS names.
        Each gets a member and an admin pair.
    elements: raw
    type: list
  mode:
    description:
      - The mode of the files, keys included. When not set, files keep theirs and new ones follow the directory.
    type: raw
  nodes:
    description:
      - The hosts that get a client pair.
    elements: str
    type: list
  owner:
    description:
      - The owner of the directory and its files. When not set, files keep theirs and new ones follow the directory.
    type: str
  prune:
    default: false
    description:
      - Remove the pairs that this CA issued for hosts and clients that are not listed. This does not revoke them.
    type: bool
  renew_days:
    description:
      - Renew a certificate this many days before it expires. By default 30, or a third of C(days) if that is less.
    type: int
  state:
    choices:
      - present
      - report
    default: present
    description:
      - C(present) issues what is needed. C(report) changes nothing, and describes each certificate.
    type: str
  warn_days:
    default: 30
    description:
      - A report marks as due what expires within this many days.
    type: int
short_description: Make and renew etcd's CA and certificates in one directory
"""

EXAMPLES = r"""
- name: Issue whatever is missing or due
  keelson.kube.etcd_certs:
    dir: ssl
    members:
      - name: etcd1
        names: [192.0.2.11]
      - etcd2.example.org
      - etcd3.example.org
    nodes: [cp1, cp2]
    key_type: ecdsa

- name: Describe the certificates
  keelson.kube.etcd_certs:
    dir: ssl
    state: report
  register: report
"""

RETURN = r"""
certificates:
  contains:
    days_left:
      description: The whole days until the certificate expires.
      returned: success
      type: int
    due:
      description: Whether the certificate is wanted, and expires within C(warn_days).
      returned: success
      type: bool
    expires:
      description: When the certificate expires, in RFC 3339.
      returned: success
      type: str
    file:
      description: The file's name.
      returned: success
      type: str
    key:
      description: The key's type and size.
      returned: success
      type: str
    names:
      description: The DNS names and IP addresses.
      elements: str
      returned: success
      type: list
    problems:
      description: What is wrong with the certificate, such as a missing name.
      elements: str
      returned: success
      type: list
    serial:
      description: The serial number, in hex.
      returned: success
      type: str
    subject:
      description: The subject; empty when the file is missing or unreadable.
      returned: success
      type: str
  description: Each certificate, soonest expiry first.
  elements: dict
  returned: when state is report
  type: list
changes:
  contains:
    action:
      description: 'What was done to the file. One of: write, link, remove, attributes.'
      returned: success
      type: str
    file:
      description: The file, or C(.) for the directory.
      returned: success
      type: str
    reason:
      description: Why the file changed.
      returned: success
      type: str
  description: The files that changed.
  elements: dict
  returned: when state is present
  type: list
departed:
  description: The files of hosts that are not listed, which C(prune) would remove.
  elements: str
  returned: when state is present
  type: list
issued:
  contains:
    file:
      description: The certificate's file.
      returned: success
      type: str
    key_kept:
      description: Whether the new certificate keeps the old one's key.
      returned: success
      type: bool
    reason:
      description: 'Why the certificate was issued. One of: missing, unreadable, wrong issuer, key mismatch, name
        missing, name unwanted, expired, expiring, not yet valid, key type, forced.'
      returned: success
      type: str
  description: The certificates that were issued.
  elements: dict
  returned: when state is present
  type: list
soonest_expiry:
  description: When the first certificate expires, in RFC 3339.
  returned: success
  type: str
"""
