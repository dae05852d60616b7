---
- name: Edit a kubelet's configuration
  hosts: w1
  gather_facts: false
  tasks:
    - name: Make three edits in one write
      keelson.kube.yedit:
        src: "{{ demo_dir }}/kubelet.yml"
        edits:
          - key: maxPods
            value: 250
          - key: clusterDNS
            action: append
            value: 169.254.25.10
            unique: true
          - key: evictionHard["nodefs.available"]
            value: 10%
