---
- name: Check the group name
  ansible.builtin.assert:
    that: node_bootstrap_group_name is match('[A-Za-z0-9._-]+\Z')
    fail_msg: >-
      Set openshift_node_group_name or node_bootstrap_group_name to the node's group,
      in letters, digits, dots, dashes and underscores.
    quiet: true

- name: Find the configuration and credentials
  ansible.builtin.find:
    paths: ["{{ __node_bootstrap_dir }}"]
    patterns: [node-config.yaml, bootstrap-node-config.yaml, bootstrap.kubeconfig, node.kubeconfig, system*.kubeconfig]
    file_type: any
  register: __node_bootstrap_found

# Only counts the line. The file may hold a proxy's password, so it is never fetched or shown.
- name: Look for BOOTSTRAP_CONFIG_NAME
  ansible.builtin.lineinfile:
    path: "{{ node_bootstrap_sysconfig }}"
    regexp: ^BOOTSTRAP_CONFIG_NAME=["']?[^\s"']
    state: absent
  check_mode: true
  diff: false
  changed_when: false
  register: __node_bootstrap_named

- name: Check that there is a configuration to carry over
  ansible.builtin.assert:
    that:
      - __node_bootstrap_source | basename in __node_bootstrap_names
      - __node_bootstrap_named.found is defined
    fail_msg: >-
      {{ __node_bootstrap_old_config if __node_bootstrap_named.found is defined else node_bootstrap_sysconfig }}
      is missing or empty, so there is no configuration to carry over. Nothing was changed.
      Restore it, or correct node_bootstrap_config_base and node_bootstrap_service_type.
    quiet: true

- name: Try the edits without writing them
  keelson.kube.yedit:
    src: "{{ __node_bootstrap_source }}"
    edits: "{{ __node_bootstrap_edits }}"
    return_document: false
  check_mode: true
  diff: false
  changed_when: false
  register: __node_bootstrap_pending

- name: Decide whether the node is migrated already
  ansible.builtin.set_fact:
    __node_bootstrap_migrated: >-
      {{ __node_bootstrap_has_config and __node_bootstrap_pending.result == [] and __node_bootstrap_named.found > 0 }}

- name: Check that migrating loses nothing
  ansible.builtin.import_tasks: check.yml
  when: not __node_bootstrap_migrated

- name: Migrate the node
  ansible.builtin.import_tasks: migrate.yml
  when: not __node_bootstrap_migrated

- name: Set BOOTSTRAP_CONFIG_NAME
  ansible.builtin.lineinfile:
    path: "{{ node_bootstrap_sysconfig }}"
    regexp: ^BOOTSTRAP_CONFIG_NAME=
    line: BOOTSTRAP_CONFIG_NAME={{ node_bootstrap_group_name }}
  diff: false
