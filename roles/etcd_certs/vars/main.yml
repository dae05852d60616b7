---
__etcd_certs_plan: "{{ __etcd_certs_second_plan if __etcd_certs_first_plan.uninspected is defined else __etcd_certs_first_plan }}"
