---
# The operations are in modules/kubeadmleave/operations.go.
- name: Read which hosts leave
  keelson.kube.private_operation:
    name: kubeadm_leave.begin
  register: __kubeadm_leave_job
  run_once: true

- name: Inspect them, and the control plane
  keelson.kube.private_operation:
    name: kubeadm_leave.inspect

- name: Inspect those outside the play
  keelson.kube.private_operation:
    name: kubeadm_leave.inspect
  loop: "{{ __kubeadm_leave_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Choose a control-plane host that remains
  keelson.kube.private_operation:
    name: kubeadm_leave.choose
  register: __kubeadm_leave_choice
  run_once: true

- name: Remove the hosts under the cluster's hold
  block:
    - name: Take the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.kubeadm_leave

    - name: Remove the hosts
      ansible.builtin.import_tasks: remove.yml

  always:
    - name: Release the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release

- name: Sum up the departures
  keelson.kube.private_operation:
    name: kubeadm_leave.report
  register: __kubeadm_leave_report
  run_once: true

- name: Publish who has left
  ansible.builtin.set_stats:
    aggregate: false
    data:
      kubeadm_leave: "{{ __kubeadm_leave_report.statistic }}"
  run_once: true

- name: Show who has left
  ansible.builtin.debug:
    msg: "{{ __kubeadm_leave_report.lines }}"
  run_once: true
