---
- name: Issue what is needed
  ansible.builtin.import_tasks: issue.yml

- name: Install the files of {{ __etcd_certs_part.title }}
  keelson.kube.private_operation:
    name: etcd_certs.install

- name: Restart one host at a time in {{ __etcd_certs_part.title }}
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
  loop: >-
    {{ __etcd_certs_plan.install_outside
    + (__etcd_certs_members.restarts if __etcd_certs_plan.rotation.restarts_members else [])
    + __etcd_certs_plan.rotation.client_restarts }}
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true
