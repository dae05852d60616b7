---
platforms:
  - name: master
    groups: [oo_nodes_to_config, oo_masters_to_config]
  - name: node
    groups: [oo_nodes_to_config]
  # The tests put one case on each of these, and run all cases in one play.
  - name: spare[1:11]
    groups: [spare]
provisioner:
  inventory:
    group_vars:
      all:
        openshift: {common: {config_base: /etc/origin}}
        openshift_service_type: atomic-openshift
        openshift_node_group_name: node-config-compute
