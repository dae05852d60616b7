---
- name: Find where the rotation stands
  vars:
    __etcd_certs_goal: trust
  block:
    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Plan the rotation
      keelson.kube.etcd_certs_step:
        step: plan
        goal: trust
      register: __etcd_certs_start
      run_once: true

- name: Check the members' health
  keelson.kube.etcd_certs_step:
    step: health
    rotation: "{{ __etcd_certs_start.rotation }}"
  delegate_to: "{{ query('keelson.kube.hosts', 'etcd') | first }}"
  register: __etcd_certs_health
  run_once: true

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ __etcd_certs_start.rotation.plan }}"
  changed_when: ansible_check_mode
  run_once: true

- name: Run each stage
  ansible.builtin.include_tasks: rotate_stage.yml
  loop: "{{ [] if ansible_check_mode else __etcd_certs_start.rotation.stages }}"
  loop_control:
    loop_var: __etcd_certs_goal

- name: Publish the summary
  ansible.builtin.set_stats:
    aggregate: false
    data:
      etcd_rotate_ca:
        stages: "{{ __etcd_certs_start.rotation.stages }}"
        resumed: "{{ __etcd_certs_start.rotation.resumed }}"
        soonest_expiry: "{{ (__etcd_certs_first_plan | default(__etcd_certs_start)).summary.soonest_expiry }}"
  run_once: true
