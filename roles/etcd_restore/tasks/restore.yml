---
- name: Show the steps
  ansible.builtin.debug:
    msg: "{{ __etcd_restore_plan.steps }}"
  run_once: true
  when: ansible_check_mode

- name: Check the hosts before any change
  keelson.kube.private_operation:
    name: "{{ item.operation }}"
    number: "{{ item.number }}"
  loop: "{{ __etcd_restore_plan.checks }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.host | default(inventory_hostname) }}"
  run_once: true

- name: Restore under the cluster's hold
  any_errors_fatal: true
  block:
    - name: Take the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.etcd_restore

    - name: Take the steps
      keelson.kube.private_operation:
        name: "{{ item.operation }}"
        number: "{{ item.number }}"
      loop: "{{ __etcd_restore_plan.restoring }}"
      loop_control:
        label: "{{ item.label }}"
      delegate_to: "{{ item.host | default(inventory_hostname) }}"
      run_once: true

    - name: Bring the API servers' endpoints up to date
      ansible.builtin.include_role:
        name: keelson.kube.kubeadm_endpoints
        rolespec_validate: false
      when:
        - not ansible_check_mode
        - etcd_restore_update_endpoints | bool and query('keelson.kube.hosts', 'control_plane') != []

    - name: Restart the kubelets
      keelson.kube.private_operation:
        name: etcd_restore.restart_kubelet

    - name: Take the last steps
      keelson.kube.private_operation:
        name: "{{ item.operation }}"
        number: "{{ item.number }}"
      loop: "{{ __etcd_restore_plan.last }}"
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
        name: etcd_restore.sum_up
      register: __etcd_restore_summary
      run_once: true

    - name: Show what changed on each host
      ansible.builtin.debug:
        msg: "{{ __etcd_restore_summary.changes[inventory_hostname] }}"
      when: inventory_hostname in __etcd_restore_summary.changes
      changed_when: true
