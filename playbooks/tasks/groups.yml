---
# Unlike group_by, add_host also reaches the hosts outside --limit. Most inventories need no host added.
- name: Load the variables of the groups that kubespray makes
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
  loop: "{{ query('keelson.kube.hosts', implied=true) }}"
  loop_control:
    label: "{{ item.name }}"
  changed_when: false
  tags: [always]
