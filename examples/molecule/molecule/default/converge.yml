---
- name: Converge
  hosts: all
  gather_facts: false
  roles:
    - keelson.kube.endpoint_facts
    - keelson.kube.etcd_certs
