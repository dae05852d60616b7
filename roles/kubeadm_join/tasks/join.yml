---
- name: Say what each host needs
  ansible.builtin.debug:
    msg: >-
      {{ inventory_hostname }} is to {{ 'join' if __kubeadm_join_found.state == 'not_joined' else 'be repaired' }}:
      {{ __kubeadm_join_found.reason }}

- name: Join with credentials made for this run
  vars:
    __kubeadm_join_control_plane: "{{ inventory_hostname in endpoint_facts_cluster.control_plane }}"
  block:
    - name: Get a token and a certificate key from a live control-plane host
      keelson.kube.kubeadm_join_step:
        step: grant
      loop: "{{ endpoint_facts_cluster.control_plane }}"
      loop_control:
        extended: true
      delegate_to: "{{ item }}"
      run_once: true

    - name: Join the control-plane hosts, one at a time
      keelson.kube.kubeadm_join_step: &join
        step: join
        advertise_address: "{{ kube_apiserver_address }}"
      when: __kubeadm_join_control_plane | bool
      throttle: 1

    - name: Join the workers
      keelson.kube.kubeadm_join_step: *join
      when: not __kubeadm_join_control_plane | bool

  always:
    - name: Revoke the token and the uploaded certificates
      keelson.kube.kubeadm_join_step:
        step: revoke
        api_timeout: 10s
      loop: "{{ endpoint_facts_cluster.control_plane }}"
      loop_control:
        extended: true
      delegate_to: "{{ item }}"
      run_once: true
