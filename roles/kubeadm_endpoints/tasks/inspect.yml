---
- name: Find the addresses of the members and the control plane
  keelson.kube.private_operation:
    name: endpoint_facts.locate
  loop: "{{ __kubeadm_endpoints_job.locate }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Read where each host points
  keelson.kube.private_operation:
    name: kubeadm_endpoints.inspect

- name: Read where the hosts outside the play point
  keelson.kube.private_operation:
    name: kubeadm_endpoints.inspect
  loop: "{{ __kubeadm_endpoints_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Choose a live control-plane host
  keelson.kube.private_operation:
    name: kubeadm_endpoints.choose
  register: __kubeadm_endpoints_choice
  run_once: true

- name: Follow the inventory
  ansible.builtin.include_tasks: follow.yml
  when: __kubeadm_endpoints_choice.admin.host != ''
