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

    - name: Look at later batches before making a CA
      ansible.builtin.include_tasks: plan_again.yml
      when: __etcd_certs_plan.inspect_later != []
      run_once: true

    - name: Apply
      ansible.builtin.import_tasks: apply.yml

    - name: Set the facts that other roles read  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_client_cert_serial: "{{ __etcd_certs_host.serial }}"
        etcd_secret_changed: "{{ __etcd_certs_host.ever_changed }}"
        __etcd_certs_unannounced: false
      changed_when: __etcd_certs_host.secret_changed
      notify: Set etcd_secret_changed
