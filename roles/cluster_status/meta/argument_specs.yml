---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Looks at etcd, the Nodes, the kubelets, the endpoints and every certificate, and changes nothing.
      - Prints each finding with the command that mends it, and publishes the findings as the statistic C(cluster_status).
    options:
      cluster_status_apiserver_names:
        description: The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(kubeadm_certs_apiserver_names), else C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address).
        elements: str
        type: list
      cluster_status_etcd_cert_dir:
        description: The directory of an external etcd's certificates. By default C(etcd_certs_dir), else C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl).
        type: str
      cluster_status_etcd_events:
        description: Whether the members also run etcd-events. By default C(etcd_certs_events_cluster), else C(etcd_events_cluster_enabled).
        type: bool
      cluster_status_etcd_events_http_port:
        description: The port of C(--listen-client-http-urls) for etcd-events, if it has that flag. By default C(etcd_certs_events_http_port).
        type: int
      cluster_status_etcd_http_port:
        description: The port of an external etcd's C(--listen-client-http-urls), where its quota is read. By default C(etcd_certs_http_port).
        type: int
      cluster_status_json_file:
        description: The absolute path of a file on the controller that gets the whole report, with every certificate's dates. When empty, none is written.
        type: str
      cluster_status_warn_days:
        default: 30
        description: A certificate that ends within this many days is a finding.
        type: int
      cluster_status_warn_quota_percent:
        default: 80
        description: An etcd database that fills this share of its quota is a finding.
        type: int
    short_description: Compare the cluster with the inventory, and fail when they differ
  warn:
    description:
      - Does what the main entry point does, but gives each finding as a warning, and does not fail for it.
    options:
      cluster_status_apiserver_names:
        description: The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(kubeadm_certs_apiserver_names), else C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address).
        elements: str
        type: list
      cluster_status_etcd_cert_dir:
        description: The directory of an external etcd's certificates. By default C(etcd_certs_dir), else C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl).
        type: str
      cluster_status_etcd_events:
        description: Whether the members also run etcd-events. By default C(etcd_certs_events_cluster), else C(etcd_events_cluster_enabled).
        type: bool
      cluster_status_etcd_events_http_port:
        description: The port of C(--listen-client-http-urls) for etcd-events, if it has that flag. By default C(etcd_certs_events_http_port).
        type: int
      cluster_status_etcd_http_port:
        description: The port of an external etcd's C(--listen-client-http-urls), where its quota is read. By default C(etcd_certs_http_port).
        type: int
      cluster_status_json_file:
        description: The absolute path of a file on the controller that gets the whole report, with every certificate's dates. When empty, none is written.
        type: str
      cluster_status_warn_days:
        default: 30
        description: A certificate that ends within this many days is a finding.
        type: int
      cluster_status_warn_quota_percent:
        default: 80
        description: An etcd database that fills this share of its quota is a finding.
        type: int
    short_description: Compare the cluster with the inventory, and warn when they differ
