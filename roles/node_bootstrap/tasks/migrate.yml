---
- name: Clear the group name, with which the copy would look migrated
  ansible.builtin.lineinfile:
    path: "{{ node_bootstrap_sysconfig }}"
    regexp: ^BOOTSTRAP_CONFIG_NAME=
    line: BOOTSTRAP_CONFIG_NAME=
  diff: false
  when: __node_bootstrap_has_marks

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
    src: "{{ __node_bootstrap_carried }}"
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

# Check mode has made no copy, so there the edits are shown on the original.
- name: Look for the copy
  ansible.builtin.stat:
    path: "{{ __node_bootstrap_config }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: __node_bootstrap_copy

# After everything else, so that an interrupted node never looks migrated, even if it had a group name before.
- name: Prepare the configuration for bootstrapping
  keelson.kube.yedit:
    src: "{{ __node_bootstrap_config if __node_bootstrap_copy.stat.size | default(0) else __node_bootstrap_source }}"
    edits: "{{ __node_bootstrap_edits }}"
    create: false
    owner: root
    group: root
    mode: "0600"
