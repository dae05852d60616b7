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

    - name: Apply the rules
      keelson.kube.private_operation:
        name: endpoint_facts.publish
      register: __endpoint_facts_result

    - name: Set the facts as variables
      ansible.builtin.include_vars:
        file: "{{ __endpoint_facts_result.file }}"
