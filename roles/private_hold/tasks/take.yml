---
# Import this in a block whose "always" imports release.yml. __private_hold_job names the job to a second run.
- name: Take the cluster's hold
  run_once: true
  block:
    - name: List the hosts that record the hold
      keelson.kube.private_operation:
        name: hold.claim
        job: "{{ __private_hold_job }}"
      register: __private_hold_claim

    - name: Record the hold
      keelson.kube.private_operation:
        name: hold.take
      loop: "{{ __private_hold_claim.hosts }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"

    - name: Count the records
      keelson.kube.private_operation:
        name: hold.confirm
      register: __private_hold_verdict

    - name: Stop when the run does not have the hold
      ansible.builtin.fail:
        msg: "{{ __private_hold_verdict.refusal }}"
      when: __private_hold_verdict.refusal != ''
