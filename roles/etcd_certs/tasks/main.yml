---
- name: Converge etcd's certificates
  tags: [etcd-secrets]
  block:
    - name: Read the settings
      keelson.kube.private_operation:
        name: etcd_certs.prepare
        job: converge
      register: __etcd_certs_job
      run_once: true

    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Plan the changes
      keelson.kube.private_operation:
        name: etcd_certs.plan
      register: __etcd_certs_plan
      run_once: true

    # A skipped task costs a fork for each host, unless it has run_once.
    - name: Change what differs
      ansible.builtin.include_tasks: change.yml
      when: __etcd_certs_plan.has_work
      run_once: "{{ not __etcd_certs_plan.has_work }}"

    - name: Set the facts that other roles read  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_client_cert_serial: "{{ __etcd_certs_host.serial }}"
        etcd_secret_changed: "{{ __etcd_certs_host.ever_changed }}"
        __etcd_certs_unannounced: false
      changed_when: __etcd_certs_host.secret_changed
      notify: Set etcd_secret_changed

    - name: Sum up the changes
      keelson.kube.private_operation:
        name: etcd_certs.sum_up
      register: __etcd_certs_summary
      run_once: true

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_summary.lines }}"
      run_once: true
