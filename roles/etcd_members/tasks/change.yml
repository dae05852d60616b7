---
- name: Show the steps
  ansible.builtin.debug:
    msg: "{{ __etcd_members_plan.steps }}"
  run_once: true

- name: Check the hosts before any change
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
    number: "{{ item.number }}"
  loop: "{{ __etcd_members_plan.checks }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true

- name: Change the members under the cluster's hold
  block:
    - name: Take the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.etcd_members

    - name: Run each round of steps
      ansible.builtin.include_tasks: round.yml
      loop: "{{ [] if ansible_check_mode else __etcd_members_plan.rounds }}"
      loop_control:
        loop_var: __etcd_members_round
        label: a round

    - name: Take the last steps
      keelson.kube.private_operation:
        name: "{{ item.operation }}"
        number: "{{ item.number }}"
      loop: "{{ [] if ansible_check_mode else __etcd_members_plan.last }}"
      loop_control:
        label: "{{ item.label }}"
      delegate_to: "{{ item.host | default(inventory_hostname) }}"
      run_once: true

  always:
    - name: Release the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release

    - name: Sum up the changes
      keelson.kube.private_operation:
        name: etcd_members.sum_up
      register: __etcd_members_summary
      run_once: true

    - name: Show what changed on each host
      ansible.builtin.debug:
        msg: "{{ __etcd_members_summary.changes[inventory_hostname] }}"
      when: inventory_hostname in __etcd_members_summary.changes
      changed_when: true
