---
# The operations are in modules/kubeadmendpoints/operations.go.
- name: Read the settings
  keelson.kube.private_operation:
    name: kubeadm_endpoints.begin
  register: __kubeadm_endpoints_job
  run_once: true

- name: Look at a cluster that has a control plane
  ansible.builtin.include_tasks: inspect.yml
  when: __kubeadm_endpoints_job.has_work
