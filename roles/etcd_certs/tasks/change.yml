---
- name: Look at later batches before making a CA
  ansible.builtin.include_tasks: plan_again.yml
  when: __etcd_certs_plan.inspect_later != []
  run_once: true

- name: Issue what is needed
  ansible.builtin.import_tasks: issue.yml

- name: Install what differs
  keelson.kube.private_operation:
    name: etcd_certs.install
  register: __etcd_certs_host

- name: Bring the members outside the play up to date
  ansible.builtin.include_tasks: install_outside.yml
  when: __etcd_certs_plan.install_outside != []
  run_once: true

- name: Set the facts that other roles read  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    etcd_client_cert_serial: "{{ __etcd_certs_host.serial }}"
    etcd_secret_changed: "{{ __etcd_certs_host.ever_changed }}"
    __etcd_certs_unannounced: false
  changed_when: __etcd_certs_host.secret_changed
  notify: Set etcd_secret_changed
