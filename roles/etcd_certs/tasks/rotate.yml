---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_certs.prepare
    job: rotate
  register: __etcd_certs_job
  run_once: true

- name: Read the restart commands
  keelson.kube.private_operation:
    name: etcd_certs.prepare_rotation
  run_once: true

- name: Rotate under the cluster's hold
  block:
    - name: Take the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.etcd_rotate_ca

    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Find where the rotation stands
      keelson.kube.private_operation:
        name: etcd_certs.plan
        goal: trust
      register: __etcd_certs_start
      run_once: true

    - name: Check etcd's members
      keelson.kube.private_operation:
        name: etcd_certs.check_members
      delegate_to: "{{ query('keelson.kube.hosts', 'etcd') | first }}"
      register: __etcd_certs_members
      run_once: true

    - name: Show the plan
      ansible.builtin.debug:
        msg: "{{ __etcd_certs_start.rotation.plan }}"
      changed_when: ansible_check_mode
      run_once: true

    - name: Take a snapshot
      keelson.kube.private_operation:
        name: etcd_certs.take_snapshot
      delegate_to: "{{ query('keelson.kube.hosts', 'etcd') | first }}"
      when: etcd_certs_snapshot | bool and not (ansible_check_mode or __etcd_certs_start.rotation.resumed)
      run_once: true

    - name: Run each stage
      ansible.builtin.include_tasks: rotate_stage.yml
      loop: "{{ [] if ansible_check_mode else __etcd_certs_start.rotation.stages }}"
      loop_control:
        loop_var: __etcd_certs_goal

  always:
    - name: Release the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release

- name: Publish the summary
  ansible.builtin.set_stats:
    aggregate: false
    data:
      etcd_rotate_ca:
        stages: "{{ __etcd_certs_start.rotation.stages }}"
        resumed: "{{ __etcd_certs_start.rotation.resumed }}"
        soonest_expiry: "{{ (__etcd_certs_plan | default(__etcd_certs_start)).summary.soonest_expiry }}"
  run_once: true
