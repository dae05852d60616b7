---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_snapshot.prepare
  run_once: true

- name: Inspect the members
  keelson.kube.private_operation:
    name: etcd_snapshot.inspect

- name: Choose a host
  keelson.kube.private_operation:
    name: etcd_snapshot.choose
  register: __etcd_snapshot_choice
  run_once: true

- name: Take the snapshot
  keelson.kube.private_operation:
    name: etcd_snapshot.take
  delegate_to: "{{ __etcd_snapshot_choice.host }}"
  register: __etcd_snapshot_taken
  run_once: true

- name: Fetch the snapshot, and then prune
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
    number: "{{ item.number }}"
  loop: "{{ __etcd_snapshot_taken.steps }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true

- name: Sum up the changes
  keelson.kube.private_operation:
    name: etcd_snapshot.sum_up
  register: __etcd_snapshot_summary
  run_once: true

- name: Publish the summary
  ansible.builtin.set_stats:
    aggregate: false
    data:
      etcd_snapshot: "{{ __etcd_snapshot_taken.snapshot }}"
  run_once: true

- name: Show what changed on each host
  ansible.builtin.debug:
    msg: "{{ __etcd_snapshot_summary.changes[inventory_hostname] }}"
  when: inventory_hostname in __etcd_snapshot_summary.changes
  changed_when: true
