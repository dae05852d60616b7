---
- name: Inspect
  ansible.builtin.import_tasks: inspect.yml
  vars:
    __etcd_certs_goal: report

- name: Report
  run_once: true
  block:
    - name: Describe the certificates
      keelson.kube.etcd_certs_step:
        step: report
        goal: report
      register: __etcd_certs_report

    - name: Show them, soonest expiry first
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_report.table }}"

    - name: Publish the summary
      ansible.builtin.set_stats:
        aggregate: false
        data:
          etcd_certs_report: "{{ __etcd_certs_report.summary }}"

    - name: Fail when a certificate is due, or the CA is in doubt
      ansible.builtin.fail:
        msg: >-
          {{ __etcd_certs_report.summary.refusal or __etcd_certs_report.summary.due ~ ' certificates expire within '
          ~ etcd_certs_warn_days ~ ' days. keelson.kube.etcd_certs renews certificates, and keelson.kube.etcd_rotate_ca the CA.' }}
      when: __etcd_certs_report.summary.due > 0 or __etcd_certs_report.summary.refusal != ''
