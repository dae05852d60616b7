---
- name: Inspect
  ansible.builtin.import_tasks: inspect.yml

- name: Plan the stage {{ __etcd_certs_goal }}
  keelson.kube.etcd_certs_step:
    step: plan
    goal: "{{ __etcd_certs_goal }}"
  register: __etcd_certs_first_plan
  run_once: true

- name: Apply
  ansible.builtin.import_tasks: apply.yml

# An include for each host, because a loop on one task would go on after a failure.
- name: Restart the members, one at a time
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ __etcd_certs_health.order if __etcd_certs_plan.rotation.restarts_members else [] }}"
  loop_control:
    loop_var: __etcd_certs_restarting
  vars:
    __etcd_certs_part: member

- name: Restart the control plane's clients, one host at a time
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ query('keelson.kube.hosts', 'control_plane') if __etcd_certs_plan.rotation.restarts_clients else [] }}"
  loop_control:
    loop_var: __etcd_certs_restarting
  vars:
    __etcd_certs_part: client

- name: Restart the other hosts' clients
  keelson.kube.etcd_certs_step:
    step: restart_client
  when:
    - __etcd_certs_plan.rotation.restarts_clients
    - inventory_hostname not in query('keelson.kube.hosts', 'control_plane')
