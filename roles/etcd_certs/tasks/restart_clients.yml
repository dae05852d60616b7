---
- name: Restart the clients on {{ __etcd_certs_restarting }}
  keelson.kube.private_operation:
    name: etcd_certs.restart_clients
  delegate_to: "{{ __etcd_certs_restarting }}"
  run_once: true
