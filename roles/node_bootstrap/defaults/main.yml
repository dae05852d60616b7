---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
node_bootstrap_again: false
node_bootstrap_config_base: "{{ openshift.common.config_base | default('/etc/origin') }}"
node_bootstrap_group_name: "{{ openshift_node_group_name | default('') }}"
node_bootstrap_masters_group: oo_masters_to_config
node_bootstrap_registry_certs_dir: /etc/docker/certs.d/docker-registry.default.svc:5000
node_bootstrap_service_type: "{{ openshift_service_type | default('origin') }}"
node_bootstrap_sysconfig: "/etc/sysconfig/{{ node_bootstrap_service_type }}-node"
