---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_certs.prepare
    job: report
  register: __etcd_certs_job
  run_once: true

- name: Inspect
  ansible.builtin.import_tasks: inspect.yml

- name: Report
  run_once: true
  block:
    - name: Describe the certificates
      keelson.kube.private_operation:
        name: etcd_certs.report
      register: __etcd_certs_report

    - name: Keep the result as a variable
      ansible.builtin.set_fact:
        etcd_certs_report: "{{ __etcd_certs_report.statistic }}"

    - name: Show them, soonest expiry first
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_report.table }}"

    - name: Fail when a certificate is due, or the CA is in doubt
      ansible.builtin.fail:
        msg: "{{ __etcd_certs_report.alarm }}"
      when: __etcd_certs_report.alarm != ''
