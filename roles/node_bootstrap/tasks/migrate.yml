---
# The edits are made in one write, so having only some of them is no sign of an interruption.
- name: Check that the node has not bootstrapped and been reconfigured since
  ansible.builtin.assert:
    that: >-
      not __node_bootstrap_has_config or __node_bootstrap_named.found == 0
      or 'kubeletArguments.bootstrap-kubeconfig' in __node_bootstrap_pending.result | map(attribute='key')
    fail_msg: >-
      This node has been migrated, and {{ __node_bootstrap_pending.result | map(attribute='key') | join(', ') }} in
      {{ __node_bootstrap_config }} changed since. Migrating again would delete its live credentials, so nothing was changed.
      To do it anyway, remove BOOTSTRAP_CONFIG_NAME from {{ node_bootstrap_sysconfig }}.
    quiet: true

- name: Read which credentials the node uses
  keelson.kube.yedit:
    src: "{{ __node_bootstrap_source }}"
    key: masterKubeConfig
    state: list
  register: __node_bootstrap_in_use
  when: not __node_bootstrap_is_master

- name: Find the master's credentials
  ansible.builtin.stat:
    path: "{{ node_bootstrap_config_base }}/master/admin.kubeconfig"
    follow: true
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: __node_bootstrap_admin
  when: __node_bootstrap_is_master

- name: Check that there are credentials to carry over
  ansible.builtin.assert:
    that: >-
      (__node_bootstrap_admin.stat.size | default(0) if __node_bootstrap_is_master
       else __node_bootstrap_credentials | length) > 0
    fail_msg: >-
      There are no credentials to carry over:
      {{ node_bootstrap_config_base ~ '/master has no admin.kubeconfig' if __node_bootstrap_is_master
         else __node_bootstrap_dir ~ ' has no bootstrap.kubeconfig, system*.kubeconfig or node.kubeconfig' }}.
      Nothing was changed. Restore them, and run again.
    quiet: true

- name: Carry the configuration over
  ansible.builtin.copy:
    remote_src: true
    src: "{{ __node_bootstrap_old_config }}"
    dest: "{{ __node_bootstrap_config }}"
    owner: root
    group: root
    mode: "0600"
  diff: false
  when: not __node_bootstrap_has_config

- name: Carry the credentials over
  ansible.builtin.copy:
    remote_src: true
    src: >-
      {{ node_bootstrap_config_base ~ '/master/admin.kubeconfig' if __node_bootstrap_is_master
         else __node_bootstrap_dir ~ '/' ~ __node_bootstrap_credentials[0] }}
    dest: "{{ __node_bootstrap_kubeconfig }}"
    owner: root
    group: root
    mode: "0600"
  diff: false
  when: __node_bootstrap_is_master or 'bootstrap.kubeconfig' not in __node_bootstrap_names

- name: Make the registry's certificate directory
  ansible.builtin.file:
    path: "{{ node_bootstrap_registry_certs_dir }}"
    state: directory
    mode: u+rwx

- name: Link the client CA for the registry
  ansible.builtin.file:
    src: "{{ __node_bootstrap_dir }}/client-ca.crt"
    dest: "{{ node_bootstrap_registry_certs_dir }}/client-ca.crt"
    state: link
    force: true
    follow: false

- name: Remove the old configuration, credentials and certificates
  ansible.builtin.file:
    path: "{{ __node_bootstrap_dir }}/{{ item }}"
    state: absent
  loop: [node.kubeconfig, node-config.yaml, certificates]

# After everything else, so that an interrupted node never looks migrated, even if it had a group name before.
# Check mode has made no copy, so there the edits are shown on the original.
- name: Prepare the configuration for bootstrapping
  keelson.kube.yedit:
    src: "{{ __node_bootstrap_source if ansible_check_mode else __node_bootstrap_config }}"
    edits: "{{ __node_bootstrap_edits }}"
    create: false
    owner: root
    group: root
    mode: "0600"
