---
- name: Inspect the certificate directory
  keelson.kube.private_operation:
    name: etcd_certs.inspect
    shares_session: true  # with the roles that site has look ahead
  register: __etcd_certs_host

- name: Inspect the hosts outside the play
  ansible.builtin.import_tasks: inspect_outside.yml
