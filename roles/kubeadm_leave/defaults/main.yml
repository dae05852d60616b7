---
# Generated from the Go declarations by `make docs`.
# yamllint disable rule:line-length
kubeadm_leave_api_timeout: 60s
kubeadm_leave_dead: "{{ allow_ungraceful_removal | default(false) }}"
kubeadm_leave_delete_bare_pods: false
kubeadm_leave_delete_emptydir_data: false
kubeadm_leave_drain_grace_period: "{{ drain_grace_period | default(-1) }}"
kubeadm_leave_drain_timeout: "{{ drain_timeout | default('360s') }}"
kubeadm_leave_hosts: "{{ node | default([]) }}"
kubeadm_leave_node_name: "{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}"
