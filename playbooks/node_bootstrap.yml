---
- name: Move nodes to bootstrapped credentials
  hosts: "{{ node_bootstrap_hosts | default('oo_nodes_to_config') }}"
  strategy: linear
  gather_facts: false
  roles:
    - keelson.kube.node_bootstrap
  tasks:
    - name: Publish the summary  # noqa: run-once[task]
      run_once: true
      vars:
        __node_bootstrap_states: >-
          {{ ansible_play_hosts | map('extract', hostvars, ['__node_bootstrap_result', 'was_migrated']) | list }}
      ansible.builtin.set_stats:
        aggregate: false
        data:
          node_bootstrap: >-
            {{ {'migrated': __node_bootstrap_states | reject | list | length,
                'already_migrated': __node_bootstrap_states | select | list | length,
                'failed': ansible_play_hosts_all | difference(ansible_play_hosts) | sort} }}
