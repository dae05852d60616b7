---
# This is explain.yml with one fork in place of one for each host. It is only for a play in which no "when" leaves a host out.
- name: Work out the endpoints
  ansible.builtin.import_tasks: work_out.yml

- name: Set the facts as variables
  ansible.builtin.include_vars:
    file: "{{ lookup('keelson.kube.private_facts_file', item) }}"
  loop: "{{ ansible_play_batch }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true
  tags: [facts]

- name: Explain them
  ansible.builtin.import_tasks: show.yml
