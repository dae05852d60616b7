---
- name: Move nodes to bootstrapped credentials
  hosts: >-
    {{ query('keelson.kube.private_play_hosts', *__node_bootstrap_patterns,
             matches=query('ansible.builtin.inventory_hostnames', *__node_bootstrap_patterns)) }}
  vars:
    __node_bootstrap_patterns: "{{ [node_bootstrap_hosts | default('oo_nodes_to_config')] | flatten }}"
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

    - name: Summary  # noqa: run-once[task]
      run_once: true
      vars:
        __node_bootstrap_changed: >-
          {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['__node_bootstrap_result', 'changed']))
          | selectattr(1) | map('first') | join(', ') }}
        __node_bootstrap_failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) | sort | join(', ') }}"
        __node_bootstrap_lines:
          - >-
            {{ 'Nothing to change.' if not __node_bootstrap_changed
            else __node_bootstrap_changed ~ ': would be set to bootstrap. Next: run again without --check.' if ansible_check_mode
            else __node_bootstrap_changed ~ ': set to bootstrap. Next: restart the node service there.' }}
          - "{{ __node_bootstrap_failed ~ ': not finished. Mend what is said above, and run again.' if __node_bootstrap_failed else '' }}"
      ansible.builtin.debug:
        msg: "{{ __node_bootstrap_lines | select | list }}"
