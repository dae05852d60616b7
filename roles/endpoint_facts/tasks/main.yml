---
- name: Work out the endpoints
  tags: [facts]
  block:
    - name: Find the addresses of the members and the control plane
      keelson.kube.private_operation:
        name: endpoint_facts.locate
      loop: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane') }}"
      delegate_to: "{{ item }}"
      run_once: true

    - name: Apply the rules to every host at once
      keelson.kube.private_operation:
        name: endpoint_facts.publish_all
      register: __endpoint_facts_all
      run_once: true

    # A skipped task costs a fork for each host, unless it has run_once.
    - name: Go host by host where that was not enough, and ask a host with no address for it
      keelson.kube.private_operation:
        name: endpoint_facts.publish
      when: not __endpoint_facts_all.is_complete | default(false)
      run_once: "{{ __endpoint_facts_all.is_complete | default(false) }}"

    - name: Set the facts as variables
      ansible.builtin.include_vars:
        file: "{{ lookup('keelson.kube.private_facts_file', inventory_hostname) }}"
