---
requires_ansible: ">=2.14.0"
action_groups:
  all:
    - endpoint_facts
    - etcd_certs
    - etcd_snapshot
    - kubeadm_join
    - yedit
