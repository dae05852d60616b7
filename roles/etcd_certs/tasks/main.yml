---
- name: Converge etcd's certificates
  tags: [etcd-secrets]
  block:
    - name: Read the settings
      keelson.kube.private_operation:
        name: etcd_certs.prepare
      register: __etcd_certs_job
      run_once: true

    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Plan the changes
      keelson.kube.private_operation:
        name: etcd_certs.plan
      register: __etcd_certs_plan
      run_once: true

    - name: Issue what is needed
      ansible.builtin.include_tasks: plan_and_issue.yml
      when: __etcd_certs_plan.has_work
      run_once: true

    # A skipped task costs a fork for each host, unless it has run_once.
    - name: Install what differs
      keelson.kube.private_operation:
        name: etcd_certs.install
      register: __etcd_certs_installed
      notify: "{{ [] if inventory_hostname in __etcd_certs_plan.same_secrets else ['Set etcd_secret_changed'] }}"
      when: __etcd_certs_plan.has_work
      run_once: "{{ not __etcd_certs_plan.has_work | default(false) }}"

    - name: Bring the hosts outside the play up to date
      ansible.builtin.include_tasks: install_outside.yml
      when: __etcd_certs_plan.install_outside != []
      run_once: true

    # One fork sets them for every host. An item is a host and its latest result, which has no serial if a "when" left it out.
    - name: Set the facts that other roles read  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_client_cert_serial: "{{ item.1.serial }}"
        etcd_secret_changed: "{{ item.1.ever_changed }}"
        __etcd_certs_unannounced: false
      loop: >-
        {{ ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars)
        | map(attribute='__etcd_certs_installed' if __etcd_certs_plan.has_work else '__etcd_certs_host', default={}))
        | selectattr('1.serial', 'defined') | map('list') | list }}
      loop_control:
        label: "{{ item.0 | default(inventory_hostname) }}"
      delegate_to: "{{ item.0 | default(inventory_hostname) }}"
      delegate_facts: true
      run_once: true

    - name: Sum up the changes
      keelson.kube.private_operation:
        name: etcd_certs.sum_up
      register: __etcd_certs_summary
      run_once: true

    - name: Keep the result as a variable # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_certs: "{{ __etcd_certs_summary.statistic }}"
      run_once: true

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_summary.lines }}"
      run_once: true
