---
- name: Take the steps
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
    number: "{{ item.number }}"
  loop: "{{ __etcd_members_round }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true

- name: Bring the API servers' endpoints up to date
  ansible.builtin.include_role:
    name: keelson.kube.kubeadm_endpoints
    rolespec_validate: false
  when: etcd_members_update_endpoints | bool and query('keelson.kube.hosts', 'control_plane') != []
