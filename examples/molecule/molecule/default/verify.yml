---
- name: Verify
  hosts: etcd
  gather_facts: false
  tasks:
    - name: Describe the certificates
      keelson.kube.etcd_certs:
        dir: "{{ etcd_cert_dir }}"
        state: report
      register: report

    - name: The member's certificate names its address, and nothing is wrong
      ansible.builtin.assert:
        that:
          - ip in (report.certificates | selectattr('file', '==', 'member-member1.pem') | first).names
          - report.certificates | map(attribute='problems') | flatten == []
