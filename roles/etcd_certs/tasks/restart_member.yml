---
- name: Restart the member {{ __etcd_certs_restarting }}
  keelson.kube.private_operation:
    name: etcd_certs.restart_member
  delegate_to: "{{ __etcd_certs_restarting }}"
  run_once: true
