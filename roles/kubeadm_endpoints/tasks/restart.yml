---
- name: Restart the API server on {{ __kubeadm_endpoints_turn.host }}
  keelson.kube.private_operation:
    name: kubeadm_endpoints.restart
  delegate_to: "{{ __kubeadm_endpoints_turn.host }}"
  when: inventory_hostname == __kubeadm_endpoints_turn.by
