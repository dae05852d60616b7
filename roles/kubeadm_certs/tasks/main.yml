---
# The operations are in modules/kubeadmcerts.
- name: Read the settings
  keelson.kube.private_operation:
    name: kubeadm_certs.prepare
  register: __kubeadm_certs_job
  run_once: true

- name: Inspect the certificates
  keelson.kube.private_operation:
    name: kubeadm_certs.inspect

- name: Inspect the control-plane hosts outside the play
  keelson.kube.private_operation:
    name: kubeadm_certs.inspect
  loop: "{{ __kubeadm_certs_job.outside }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Plan the renewals
  keelson.kube.private_operation:
    name: kubeadm_certs.plan
  register: __kubeadm_certs_plan
  run_once: true

- name: Renew what is due
  ansible.builtin.include_tasks: renew.yml
  when: __kubeadm_certs_plan.has_work

- name: Report
  run_once: true
  block:
    - name: Gather the outcomes
      keelson.kube.private_operation:
        name: kubeadm_certs.report
      register: __kubeadm_certs_report

    - name: Publish the summary
      ansible.builtin.set_stats:
        aggregate: false
        data:
          kubeadm_certs: "{{ __kubeadm_certs_report.statistic }}"

    - name: Show the summary
      ansible.builtin.debug:
        msg: "{{ __kubeadm_certs_report.lines }}"

- name: Fail for a host that could not be looked after
  ansible.builtin.fail:
    msg: "{{ __kubeadm_certs_report.problems[inventory_hostname] }}"
  when: inventory_hostname in __kubeadm_certs_report.problems
