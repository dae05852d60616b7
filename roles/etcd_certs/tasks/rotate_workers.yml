---
- name: Restart the workers' clients in {{ __etcd_certs_part.title }}
  keelson.kube.private_operation:
    name: etcd_certs.restart_worker
