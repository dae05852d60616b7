---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Inspects every host, issues what is needed on one member, and installs what differs. It never replaces a CA.
      - Sets C(etcd_client_cert_serial) and C(etcd_secret_changed), and notifies C(Set etcd_secret_changed).
      - Settings for the whole cluster, such as names, key types and lifetimes, are the first member's.
    options:
      etcd_certs_alt_ips:
        description: Addresses for every member's certificate. By default C(etcd_cert_alt_ips).
        elements: str
        type: list
      etcd_certs_alt_names:
        description: DNS names for every member's certificate. By default C(etcd_cert_alt_names), else those of the etcd Service.
        elements: str
        type: list
      etcd_certs_apiserver_manifest:
        description: kube-apiserver's manifest, which shows that a host runs it and which pair it reads.
        type: str
      etcd_certs_ca_days:
        description: How many days a new CA lasts. By default C(certificates_duration), else 36500.
        type: int
      etcd_certs_ca_file:
        description: Your own CA's certificate or chain, in PEM or DER, as a path on any member.
        type: str
      etcd_certs_ca_key_file:
        description: The key of the CA in C(etcd_certs_ca_file), as a path on any member.
        type: str
      etcd_certs_client:
        description: Whether a worker talks to etcd, and so needs a pair. By default this follows C(kube_network_plugin).
        type: bool
      etcd_certs_clients:
        default: []
        description: Programs that get a client pair, C(client-NAME), on every member. Each is a name, or a mapping of C(name) and C(host). The first member's list counts.
        elements: raw
        type: list
      etcd_certs_create_ca:
        description: Allow making a CA, when every host answers and none has a trace of one. By default true, but under AWX a cluster's first CA is made only if you set this, since a job slice can look like a new cluster.
        type: bool
      etcd_certs_days:
        description: How many days a new certificate lasts. By default C(certificates_duration), else 36500.
        type: int
      etcd_certs_dir:
        description: The certificate directory. By default C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl).
        type: str
      etcd_certs_dir_mode:
        description: The mode of the certificate directory. By default C(etcd_cert_dir_mode), else it is kept, and a new one gets 0700.
        type: raw
      etcd_certs_drop_names:
        default: []
        description: DNS names and addresses to take out of every certificate. A reissue keeps all the others that a certificate has.
        elements: str
        type: list
      etcd_certs_force:
        default: false
        description: Replace the certificates and keys of the hosts in the play. C(force_etcd_cert_refresh) is not inherited.
        type: bool
      etcd_certs_group:
        description: The group of the certificate directory and its files. By default C(etcd_cert_group), else what is there is kept.
        type: str
      etcd_certs_key_size:
        description: The size of a new key, in bits. By default C(certificates_key_size) for RSA, else 2048; 256 for ECDSA.
        type: int
      etcd_certs_key_type:
        choices:
          - ""
          - rsa
          - ecdsa
        description: The type of the private keys. Keys of any other type are replaced. When empty, existing keys are kept and new ones are RSA.
        type: str
      etcd_certs_link_dirs:
        description: Directories whose hard links to the host's pair follow a renewal. By default C(calico_cert_dir) and C(cilium_cert_dir).
        elements: str
        type: list
      etcd_certs_mode:
        description: The mode of the certificates and keys. By default C(etcd_cert_dir_mode), else it is kept, and new files follow the directory. A key gets no access for others unless you set this variable to give it.
        type: raw
      etcd_certs_owner:
        description: The owner of the certificate directory and its files. By default C(etcd_owner), else what is there is kept.
        type: str
      etcd_certs_prune:
        default: false
        description: Remove the pairs that this CA issued for hosts that have left the inventory, and for clients that are no longer listed. This does not revoke them.
        type: bool
      etcd_certs_renew_days:
        description: Renew a certificate this many days before it expires. By default 30, or a third of the lifetime if that is less.
        type: int
    short_description: Give every host its etcd certificates
  report:
    description:
      - Changes nothing. The variables of the main entry point say what should be there.
    options:
      etcd_certs_clients:
        default: []
        description: Programs that get a client pair, C(client-NAME), on every member. Each is a name, or a mapping of C(name) and C(host). The first member's list counts.
        elements: raw
        type: list
      etcd_certs_dir:
        description: The certificate directory. By default C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl).
        type: str
      etcd_certs_warn_days:
        default: 30
        description: Fail when a certificate expires within this many days.
        type: int
    short_description: Print a table of the cluster's certificates, and fail when one is due
  rotate:
    description:
      - Trusts both CAs, reissues from the new one, then drops the old one. Run again, it resumes; after a finished rotation it starts another.
      - Needs every host that has a certificate, in one play with C(any_errors_fatal) and no C(serial). The main entry point's variables apply too.
    options:
      etcd_certs_apiserver_manifest:
        description: kube-apiserver's manifest, which shows that a host runs it and which pair it reads.
        type: str
      etcd_certs_ca_days:
        description: How many days a new CA lasts. By default C(certificates_duration), else 36500.
        type: int
      etcd_certs_client_restart_command:
        description: The shell command that restarts a host's etcd clients, and returns when they serve. When empty, a host that has kube-apiserver's manifest gets that static pod restarted.
        type: str
      etcd_certs_clients:
        default: []
        description: Programs that get a client pair, C(client-NAME), on every member. Each is a name, or a mapping of C(name) and C(host). The first member's list counts.
        elements: raw
        type: list
      etcd_certs_days:
        description: How many days a new certificate lasts. By default C(certificates_duration), else 36500.
        type: int
      etcd_certs_dir:
        description: The certificate directory. By default C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl).
        type: str
      etcd_certs_events_cluster:
        description: Whether the members also run etcd-events, which is then checked and restarted too. By default C(etcd_events_cluster_enabled).
        type: bool
      etcd_certs_events_http_port:
        default: 0
        description: The port of C(--listen-client-http-urls) for etcd-events, if it has that flag.
        type: int
      etcd_certs_events_restart_command:
        default: systemctl restart etcd-events
        description: The shell command that restarts etcd-events on a member.
        type: str
      etcd_certs_http_port:
        default: 0
        description: The port of etcd's C(--listen-client-http-urls), if it has that flag. With 0, the client port serves HTTP.
        type: int
      etcd_certs_key_type:
        choices:
          - ""
          - rsa
          - ecdsa
        description: The type of the private keys. Keys of any other type are replaced. When empty, existing keys are kept and new ones are RSA.
        type: str
      etcd_certs_new_ca_file:
        description: The new CA's certificate or chain, as a path on any member. When empty, a CA is made, but never in place of your own.
        type: str
      etcd_certs_new_ca_key_file:
        description: The key of the CA in C(etcd_certs_new_ca_file), as a path on any member.
        type: str
      etcd_certs_restart_command:
        default: systemctl restart etcd
        description: The shell command that restarts etcd on a member.
        type: str
      etcd_certs_restart_timeout:
        default: 120
        description: Seconds to wait for a restart command, and then for the member to be healthy or the API server to be ready.
        type: int
      etcd_certs_snapshot:
        default: true
        description: Whether to take a snapshot of etcd before a rotation begins. If that fails, the rotation warns and goes on.
        type: bool
      etcd_certs_snapshot_dir:
        description: The directory for the snapshot before a rotation, on the first member. By default C(etcd_snapshot_dir), else C(/var/backups/etcd).
        type: str
    short_description: Replace the CA of a live cluster
