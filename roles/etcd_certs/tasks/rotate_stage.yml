---
- name: Inspect
  ansible.builtin.import_tasks: inspect.yml

- name: Plan the stage {{ __etcd_certs_goal }}
  keelson.kube.private_operation:
    name: etcd_certs.plan
    goal: "{{ __etcd_certs_goal }}"
  register: __etcd_certs_plan
  run_once: true

- name: Apply
  ansible.builtin.import_tasks: apply.yml

# An include for each host, because a loop on one task would go on after a failure.
- name: Restart the members, one at a time
  ansible.builtin.include_tasks: restart_member.yml
  loop: "{{ __etcd_certs_members.order if __etcd_certs_plan.rotation.restarts_members else [] }}"
  loop_control:
    loop_var: __etcd_certs_restarting

- name: Restart the control plane's clients, one host at a time
  ansible.builtin.include_tasks: restart_clients.yml
  loop: "{{ __etcd_certs_plan.rotation.clients_in_turn }}"
  loop_control:
    loop_var: __etcd_certs_restarting

- name: Restart the other hosts' clients
  keelson.kube.private_operation:
    name: etcd_certs.restart_clients
  when: inventory_hostname in __etcd_certs_plan.rotation.clients_together
