---
- name: Stop, since the job has no plan
  ansible.builtin.fail:
    msg: >-
      The role's plan failed above, or it was skipped, as happens when a `when` is false for the play's first host.
      Then give the role a play of its own, or use include_role.
