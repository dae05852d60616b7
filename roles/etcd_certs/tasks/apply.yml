---
# A skipped task still costs a fork, so the tasks that a converged run does not need are behind includes.
- name: Issue what is needed
  ansible.builtin.include_tasks: issue.yml
  when: __etcd_certs_plan.issuer != ''
  run_once: true

- name: Install what differs
  keelson.kube.private_operation:
    name: etcd_certs.install
  register: __etcd_certs_host

- name: Bring the members outside the play up to date
  ansible.builtin.include_tasks: install_outside.yml
  when: __etcd_certs_plan.install_outside != []
  run_once: true
