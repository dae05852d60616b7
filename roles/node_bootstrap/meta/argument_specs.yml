---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
argument_specs:
  main:
    description:
      - Carries the node's configuration and credentials over to their bootstrap names, and removes the old ones.
      - It checks before it removes anything. On a node that is migrated already, it only sets the group name.
    options:
      node_bootstrap_again:
        default: false
        description: Migrate a node that bootstraps already, and remove the credentials that it has obtained. Set it for one run.
        type: bool
      node_bootstrap_config_base:
        description: The directory that holds C(node) and C(master). The default is C(openshift.common.config_base), or else C(/etc/origin).
        type: str
      node_bootstrap_group_name:
        description: The node's configuration group. The default is C(openshift_node_group_name); one of them is required.
        type: str
      node_bootstrap_masters_group:
        default: oo_masters_to_config
        description: The group whose hosts bootstrap with C(master/admin.kubeconfig).
        type: str
      node_bootstrap_registry_certs_dir:
        default: /etc/docker/certs.d/docker-registry.default.svc:5000
        description: The registry's certificate directory, which gets a link to the node's C(client-ca.crt).
        type: str
      node_bootstrap_service_type:
        description: The TYPE in the name of the node service's environment file. The default is C(openshift_service_type), or else C(origin).
        type: str
      node_bootstrap_sysconfig:
        description: The node service's environment file, which must exist. The default is C(/etc/sysconfig/TYPE-node).
        type: str
    short_description: Move an OpenShift 3 node to bootstrapped credentials
