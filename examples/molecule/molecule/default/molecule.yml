---
# A scenario of your own that uses keelson.kube's roles. Copy examples/molecule, install the collection,
# and run "molecule test". These hosts are all this machine; containers or VMs work the same way.
prerun: false
platforms:
  - name: member1
    groups: [etcd, kube_control_plane]
  - name: worker1
    groups: [kube_node]
provisioner:
  inventory:
    group_vars:
      all:
        ansible_connection: local
        kube_network_plugin: flannel
        etcd_certs_key_type: ecdsa  # far quicker to make than RSA
        keelson_cache_dir: ${MOLECULE_EPHEMERAL_DIRECTORY}
        etcd_cert_dir: "${MOLECULE_EPHEMERAL_DIRECTORY}/{{ inventory_hostname }}/ssl"
    host_vars:
      member1: {ip: 192.0.2.11}
      worker1: {ip: 192.0.2.21}
scenario:
  test_sequence: [converge, idempotence, verify]
