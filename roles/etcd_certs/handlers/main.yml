---
- name: Record that etcd's secrets changed
  listen: Set etcd_secret_changed
  ansible.builtin.set_fact:
    etcd_secret_changed: true  # noqa: var-naming[no-role-prefix]
