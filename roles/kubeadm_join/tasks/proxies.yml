---
- name: Find the local proxies that do not follow the inventory
  keelson.kube.private_operation:
    name: kubeadm_join.plan_proxies
  register: __kubeadm_join_proxies
  run_once: true

- name: Give each local proxy the control plane of today
  keelson.kube.private_operation:
    name: kubeadm_join.follow_proxy

- name: Do the same for the hosts outside the play
  keelson.kube.private_operation:
    name: kubeadm_join.follow_proxy
  loop: "{{ __kubeadm_join_proxies.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true
