---
- name: Change the endpoints under the cluster's hold
  block:
    # kubeadm_leave has it already, and a dead host would cost another wait for SSH.
    - name: Take the hold
      ansible.builtin.include_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.kubeadm_endpoints
      when: __kubeadm_endpoints_leaving is not defined

    - name: Ask etcd for its members
      keelson.kube.private_operation:
        name: kubeadm_endpoints.plan_restarts
      delegate_to: "{{ __kubeadm_endpoints_choice.admin.host }}"
      register: __kubeadm_endpoints_restarts
      run_once: true

    - name: Restart the API servers, one at a time
      ansible.builtin.include_tasks: restart.yml
      loop: "{{ __kubeadm_endpoints_restarts.turns }}"
      loop_control:
        loop_var: __kubeadm_endpoints_turn
        label: "{{ __kubeadm_endpoints_turn.host }}"

    - name: Update the ConfigMaps
      keelson.kube.private_operation:
        name: kubeadm_endpoints.store
      delegate_to: "{{ __kubeadm_endpoints_choice.admin.host }}"
      register: __kubeadm_endpoints_stored
      when: inventory_hostname == __kubeadm_endpoints_choice.admin.by

    - name: Point the kubeconfigs away from hosts that have left
      keelson.kube.private_operation:
        name: kubeadm_endpoints.move

    - name: Do the same for the hosts outside the play
      keelson.kube.private_operation:
        name: kubeadm_endpoints.move
      loop: "{{ __kubeadm_endpoints_stored.outside | default([]) }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      when: inventory_hostname == __kubeadm_endpoints_choice.admin.by

    - name: Give each local proxy the control plane of today
      keelson.kube.private_operation:
        name: kubeadm_endpoints.follow_proxy

    - name: Do the same for the proxies outside the play
      keelson.kube.private_operation:
        name: kubeadm_endpoints.follow_proxy
      loop: "{{ __kubeadm_endpoints_stored.outside_proxies | default([]) }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      when: inventory_hostname == __kubeadm_endpoints_choice.admin.by

  always:
    - name: Release the hold
      ansible.builtin.include_role:
        name: keelson.kube.private_hold
        tasks_from: release
      when: __kubeadm_endpoints_leaving is not defined

- name: Sum up
  keelson.kube.private_operation:
    name: kubeadm_endpoints.report
  register: __kubeadm_endpoints_report
  run_once: true

- name: Publish the summary
  ansible.builtin.set_stats:
    aggregate: false
    data:
      kubeadm_endpoints: "{{ __kubeadm_endpoints_report.statistic }}"
  run_once: true

- name: Show what changed
  ansible.builtin.debug:
    msg: "{{ __kubeadm_endpoints_report.lines }}"
  run_once: true
