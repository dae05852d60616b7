---
# The role has set the fact already. This is here because Ansible refuses a notification that no handler hears.
- name: Say that etcd's secrets changed
  listen: Set etcd_secret_changed
  ansible.builtin.debug:
    msg: etcd_secret_changed is true on each host whose secrets changed.
  run_once: true
