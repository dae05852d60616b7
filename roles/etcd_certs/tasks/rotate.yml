---
- name: Read the settings
  keelson.kube.private_operation:
    name: etcd_certs.prepare_rotation
    job: rotate
  register: __etcd_certs_job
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
      register: __etcd_certs_plan
      run_once: true

    - name: Check etcd's members, and take a snapshot
      keelson.kube.private_operation:
        name: etcd_certs.check_members
      delegate_to: "{{ query('keelson.kube.hosts', 'etcd') | first }}"
      register: __etcd_certs_members
      run_once: true

    # setOut in modules/etcdcerts/rotate.go lists the files.
    - name: Run each stage
      ansible.builtin.include_tasks: "{{ __etcd_certs_part.file }}"
      loop: "{{ __etcd_certs_plan.rotation.parts }}"
      loop_control:
        loop_var: __etcd_certs_part
        label: "{{ __etcd_certs_part.title }}"

  always:
    - name: Release the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release

    - name: Count each restart against its host
      keelson.kube.private_operation:
        name: etcd_certs.count_changes

- name: Sum up the rotation
  keelson.kube.private_operation:
    name: etcd_certs.sum_up_rotation
  register: __etcd_certs_summary
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __etcd_certs_summary.lines }}"
  changed_when: ansible_check_mode
  run_once: true
