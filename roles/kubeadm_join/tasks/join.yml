---
- name: Say what each host needs
  ansible.builtin.debug:
    msg: "{{ __kubeadm_join_found.needs }}"

- name: Read each host's settings
  keelson.kube.private_operation:
    name: kubeadm_join.read_settings

- name: Plan the joins
  keelson.kube.private_operation:
    name: kubeadm_join.plan
  register: __kubeadm_join_plan
  run_once: true

- name: Join with credentials made for this run
  block:
    - name: Keep other runs away while a control plane joins
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.kubeadm_join
      when: __kubeadm_join_plan.needs_hold

    - name: Get a token and a certificate key from a live control-plane host
      keelson.kube.private_operation:
        name: kubeadm_join.grant
      loop: "{{ __kubeadm_join_plan.admins }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true

    - name: Get the files that kubeadm does not carry from a live control-plane host
      keelson.kube.private_operation:
        name: kubeadm_join.gather_files
      loop: "{{ __kubeadm_join_plan.admins if __kubeadm_join_plan.needs_hold else [] }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true

    # What an earlier play has asked of a host is not kept.
    - name: Find the addresses of the members
      keelson.kube.private_operation:
        name: kubeadm_join.locate
      loop: "{{ query('keelson.kube.hosts', 'etcd') }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true
      when: __kubeadm_join_plan.needs_hold and __kubeadm_join_must_locate is defined

    - name: Give kubeadm the etcd members of today
      keelson.kube.private_operation:
        name: kubeadm_join.update_members
      loop: "{{ __kubeadm_join_plan.admins if __kubeadm_join_plan.needs_hold else [] }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true

    - name: Join the control-plane hosts, one at a time
      keelson.kube.private_operation:
        name: kubeadm_join.join_control_plane
      register: __kubeadm_join_outcome
      when: __kubeadm_join_found.control_plane
      throttle: 1

    - name: Find a worker whose local proxy can be copied
      keelson.kube.private_operation:
        name: kubeadm_join.gather_proxy
      loop: "{{ __kubeadm_join_plan.proxy_peers }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true

    - name: Give a local proxy to each worker that lacks one
      keelson.kube.private_operation:
        name: kubeadm_join.take_proxy

    - name: Join the workers
      keelson.kube.private_operation:
        name: kubeadm_join.join_worker
      when: not __kubeadm_join_found.control_plane

  always:
    - name: Revoke the token and the uploaded certificates
      keelson.kube.private_operation:
        name: kubeadm_join.revoke
      loop: "{{ __kubeadm_join_plan.admins }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      run_once: true

    - name: Let other runs in
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release
      when: __kubeadm_join_plan.needs_hold

- name: Label and taint the Nodes through a live control-plane host
  keelson.kube.private_operation:
    name: kubeadm_join.mark
  loop: "{{ __kubeadm_join_plan.admins }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  run_once: true

- name: Report each Node's new labels and taints
  keelson.kube.private_operation:
    name: kubeadm_join.report_marks
