---
- name: Read whether the configuration bootstraps already
  keelson.kube.yedit:
    src: "{{ __node_bootstrap_source }}"
    key: kubeletArguments.bootstrap-kubeconfig
    state: list
  register: __node_bootstrap_setting

# The edits are made in one write, so having only some of them is no sign of an interruption.
- name: Check that the node has not bootstrapped and been reconfigured since
  ansible.builtin.assert:
    that: not (__node_bootstrap_has_config and __node_bootstrap_has_marks)
    fail_msg: >-
      This node has been migrated, and {{ __node_bootstrap_pending.result | map(attribute='key') | join(', ') }} in
      {{ __node_bootstrap_config }} changed since. Migrating again would delete its live credentials, so nothing was changed.
      To do it anyway, remove BOOTSTRAP_CONFIG_NAME from {{ node_bootstrap_sysconfig }}.
    quiet: true

- name: Check that no link stands in for a copy
  ansible.builtin.assert:
    that: __node_bootstrap_links == []
    fail_msg: >-
      {{ __node_bootstrap_links | join(' and ') }} is a symbolic link, and could lead to a file that is about to go.
      Nothing was changed. Remove the link, or put a copy in its place.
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

# Only counts the lines, as the file holds a key.
- name: Look for a certificate that is about to go
  ansible.builtin.lineinfile:
    path: "{{ __node_bootstrap_carried }}"
    regexp: client-(certificate|key)["']?:\s*["']?(\./|\S*/node/+)?certificates/
    state: absent
  check_mode: true
  diff: false
  changed_when: false
  register: __node_bootstrap_doomed

- name: Check that the credentials outlive the migration
  ansible.builtin.assert:
    that: __node_bootstrap_doomed.found == 0
    fail_msg: >-
      There are no credentials to carry over: {{ __node_bootstrap_carried }} names files in
      {{ __node_bootstrap_dir }}/certificates, which is about to go. Nothing was changed.
      Put a kubeconfig that works without them in {{ __node_bootstrap_kubeconfig }}, and run again.
    quiet: true
