---
- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ __kubeadm_certs_plan.lines }}"
  run_once: true

# When one host fails, the operations themselves leave the hosts after it alone.
- name: Renew under the cluster's hold
  block:
    - name: Take the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: take
      vars:
        __private_hold_job: keelson.kube.kubeadm_certs

    - name: Renew the files of every host whose certificates have expired
      keelson.kube.private_operation:
        name: kubeadm_certs.renew_expired

    - name: Bring back the hosts that are down, one at a time
      keelson.kube.private_operation:
        name: kubeadm_certs.revive
      throttle: 1

    - name: Renew and restart the hosts that serve, one at a time
      keelson.kube.private_operation:
        name: kubeadm_certs.renew
      throttle: 1

    - name: Add the new names to certSANs
      keelson.kube.private_operation:
        name: kubeadm_certs.store_names

  always:
    - name: Release the hold
      ansible.builtin.import_role:
        name: keelson.kube.private_hold
        tasks_from: release
