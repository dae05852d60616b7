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

    # One fork sets them for every host.
    - name: Set the facts that other roles read, where nothing changed  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_client_cert_serial: "{{ hostvars[item]['__etcd_certs_host'].serial }}"
        etcd_secret_changed: "{{ hostvars[item]['__etcd_certs_host'].ever_changed }}"
      loop: >-
        {{ [] if __etcd_certs_plan.has_work
        else ansible_play_batch | map('extract', hostvars) | selectattr('__etcd_certs_host.serial', 'defined')
        | map(attribute='inventory_hostname') | list }}
      delegate_to: "{{ item | default(inventory_hostname) }}"
      delegate_facts: true
      run_once: true

    - name: Sum up the changes
      keelson.kube.private_operation:
        name: etcd_certs.sum_up
      register: __etcd_certs_summary
      run_once: true

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_summary.lines }}"
      run_once: true
