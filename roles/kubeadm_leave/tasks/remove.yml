---
- name: Check that the hosts may leave
  keelson.kube.private_operation:
    name: kubeadm_leave.plan
  delegate_to: "{{ __kubeadm_leave_choice.admin.host }}"
  register: __kubeadm_leave_plan
  run_once: true

- name: Drain the live hosts
  keelson.kube.private_operation:
    name: kubeadm_leave.drain
  delegate_to: "{{ __kubeadm_leave_choice.admin.host }}"
  when: inventory_hostname == __kubeadm_leave_choice.admin.by and __kubeadm_leave_plan.drains != []

- name: Go on only when they are drained
  keelson.kube.private_operation:
    name: kubeadm_leave.confirm
  run_once: true

# This comes before the members go, since a host's API server stops working with its stacked member.
- name: Point the cluster away from the control-plane hosts that leave
  ansible.builtin.include_role:
    name: keelson.kube.kubeadm_endpoints
    rolespec_validate: false
  vars:
    __kubeadm_endpoints_leaving: "{{ __kubeadm_leave_plan.leaving }}"
  when: __kubeadm_leave_plan.leaving.names != []

- name: Remove the stacked etcd members
  keelson.kube.private_operation:
    name: kubeadm_leave.remove_members
  delegate_to: "{{ __kubeadm_leave_choice.admin.host }}"
  when: inventory_hostname == __kubeadm_leave_choice.admin.by

- name: Stop the hosts that answer, and set their state aside
  keelson.kube.private_operation:
    name: kubeadm_leave.retire

- name: Stop those outside the play
  keelson.kube.private_operation:
    name: kubeadm_leave.retire
  loop: "{{ __kubeadm_leave_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Delete the Nodes
  keelson.kube.private_operation:
    name: kubeadm_leave.delete_nodes
  delegate_to: "{{ __kubeadm_leave_choice.admin.host }}"
  when: inventory_hostname == __kubeadm_leave_choice.admin.by
