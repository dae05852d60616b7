---
- name: Say what each host needs
  ansible.builtin.debug:
    msg: "{{ __kubeadm_join_found.needs }}"

- name: Read each host's settings
  keelson.kube.private_operation:
    name: kubeadm_join.read_settings

- name: Join with credentials made for this run
  ansible.builtin.import_tasks: ../../private_runner/tasks/main.yml
  vars:
    __private_runner_job: kubeadm_join.main

- name: Report each Node's new labels and taints
  keelson.kube.private_operation:
    name: kubeadm_join.report_marks
