---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Renews through kubeadm, one host at a time. It keeps the old files, restarts the pods that read them, and checks what they serve.
      - Makes an API server's certificate again when it lacks a name of the inventory's. It never touches a CA.
    options:
      kubeadm_certs_apiserver_names:
        description: The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address).
        elements: str
        type: list
      kubeadm_certs_bin_dir:
        description: The folder that holds kubeadm. By default C(kubeadm_join_bin_dir), else C(bin_dir), else the first of C(/usr/local/bin), C(/usr/bin) and C(/opt/bin) that does.
        type: str
      kubeadm_certs_external_ca:
        description: Whether another CA issues the certificates, so that the role only reports. By default C(kube_external_ca_mode). A host that lacks the CA's key is treated so in any case.
        type: bool
      kubeadm_certs_force:
        default: false
        description: Renew the certificates that are not due too. Set it for one run. Under an external CA the role still only reports.
        type: bool
      kubeadm_certs_renew_days:
        default: 30
        description: A certificate that ends within this many days is renewed.
        type: int
      kubeadm_certs_restart_timeout:
        default: 240
        description: Seconds to wait for each restarted pod to be healthy, and before that for the other API servers to be ready.
        type: int
      kubeadm_certs_validity:
        description: How long a new certificate lasts, in hours, such as C(8760h). It needs kubeadm 1.31. By default C(kube_cert_validity_period), else what the ConfigMap C(kubeadm-config) says, else a year.
        type: str
    short_description: Renew the control plane's certificates and kubeconfigs that are due
