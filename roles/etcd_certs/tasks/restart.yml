---
- name: Restart {{ 'the ' ~ __etcd_certs_part ~ ' ' ~ __etcd_certs_restarting }}
  keelson.kube.etcd_certs_step:
    step: restart_{{ __etcd_certs_part }}
    rotation: "{{ __etcd_certs_plan.rotation }}"
  delegate_to: "{{ __etcd_certs_restarting }}"
  run_once: true
