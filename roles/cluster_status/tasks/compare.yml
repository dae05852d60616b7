---
# The operations are in modules/clusterstatus.
- name: Read the settings
  keelson.kube.private_operation:
    name: cluster_status.prepare
    has_etcd_group: "{{ query('keelson.kube.hosts', 'etcd', pattern=true) != query('keelson.kube.hosts', 'control_plane', pattern=true) }}"
    wanted: "{{ ansible_play_hosts_all }}"
  register: __cluster_status_job
  run_once: true

- name: Inspect each host
  keelson.kube.private_operation:
    name: cluster_status.inspect

- name: Report
  run_once: true
  block:
    - name: Inspect the hosts outside the play
      keelson.kube.private_operation:
        name: cluster_status.inspect
      loop: "{{ __cluster_status_job.outside }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"

    - name: Compare the cluster with the inventory
      keelson.kube.private_operation:
        name: cluster_status.report
        warn: "{{ __cluster_status_warn }}"
      register: __cluster_status_report

    - name: Publish the findings
      ansible.builtin.set_stats:
        aggregate: false
        data:
          cluster_status: "{{ __cluster_status_report.statistic }}"

    - name: Show the cluster
      ansible.builtin.debug:
        msg: "{{ __cluster_status_report.lines }}"

    - name: Write the report as JSON
      ansible.builtin.copy:
        content: "{{ __cluster_status_report.json }}"
        dest: "{{ cluster_status_json_file }}"
        mode: "0644"
      when: __cluster_status_report.json | length > 0
      delegate_to: localhost
      vars:
        ansible_become: false
      # The report is output, and no change to the cluster.
      check_mode: false
      changed_when: false
      diff: false

    - name: Fail when there is a finding
      ansible.builtin.fail:
        msg: "{{ __cluster_status_report.alarm }}"
      when: __cluster_status_report.alarm != ''
