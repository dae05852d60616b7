---
- name: Converge etcd's certificates
  tags: [etcd-secrets]
  vars:
    __etcd_certs_goal: steady
  block:
    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Plan
      ansible.builtin.import_tasks: plan.yml

    - name: Apply
      ansible.builtin.import_tasks: apply.yml

    - name: Set the facts that other roles read  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        etcd_client_cert_serial: "{{ __etcd_certs_host.serial }}"
        etcd_secret_changed: "{{ __etcd_certs_host.ever_changed }}"
      changed_when: __etcd_certs_host.secret_changed
      notify: Set etcd_secret_changed
