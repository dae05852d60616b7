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
