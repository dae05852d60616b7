---
- name: Install on the hosts outside the play
  keelson.kube.private_operation:
    name: etcd_certs.install_outside
  loop: "{{ __etcd_certs_plan.install_outside | map(attribute='host') }}"
  delegate_to: "{{ item }}"
  run_once: true

# Under "serial", a member is brought up to date before its own batch, and must still notify its handlers then.
- name: Note that their secrets changed
  ansible.builtin.set_fact:
    __etcd_certs_unannounced: true
  loop: "{{ __etcd_certs_plan.announce }}"
  delegate_to: "{{ item | default(inventory_hostname) }}"
  delegate_facts: true
  run_once: true
