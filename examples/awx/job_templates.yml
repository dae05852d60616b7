---
# Import with: awx import -f yaml <job_templates.yml
# The organization "Default", and in it a project and an inventory named "kubernetes", must exist.
# Only the first install and the rotation may make a CA, and no template prunes: a slice of an inventory looks like a smaller cluster.
job_templates:
  - name: etcd certificates, first install
    natural_key: {type: job_template, name: "etcd certificates, first install", organization: &org {type: organization, name: Default}}
    project: &project {type: project, name: kubernetes, organization: *org}
    inventory: &inventory {type: inventory, name: kubernetes, organization: *org}
    playbook: issue.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: &may_create '{"etcd_certs_create_ca": true, "etcd_certs_prune": false}'
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_certs_key_type
            question_name: Key type
            type: multiplechoice
            choices: [rsa, ecdsa]
            default: rsa
            required: true
          - variable: etcd_certs_days
            question_name: Days that a certificate lasts
            type: integer
            min: 1
            max: 36500
            default: 36500
            required: true

  - name: etcd certificates, renew and repair
    natural_key: {type: job_template, name: "etcd certificates, renew and repair", organization: *org}
    project: *project
    inventory: *inventory
    playbook: issue.yml
    become_enabled: true
    ask_job_type_on_launch: true
    ask_limit_on_launch: true
    job_slice_count: 1
    extra_vars: &never_create '{"etcd_certs_create_ca": false, "etcd_certs_prune": false}'
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_certs_renew_days
            question_name: Renew what expires within this many days
            type: integer
            min: 0
            max: 36500
            default: 30
            required: true
          - variable: etcd_certs_force
            question_name: Replace the keys of every host in the limit
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true

  - name: etcd certificates, report
    natural_key: {type: job_template, name: "etcd certificates, report", organization: *org}
    project: *project
    inventory: *inventory
    playbook: report.yml
    become_enabled: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_certs_warn_days
            question_name: Fail on what expires within this many days
            type: integer
            min: 0
            max: 36500
            default: 30
            required: true

  - name: etcd members, follow the inventory
    natural_key: {type: job_template, name: "etcd members, follow the inventory", organization: *org}
    project: *project
    inventory: *inventory
    playbook: members.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_members_remove
            question_name: Members to remove, separated by commas
            type: text
            default: ""
            required: false

  - name: etcd snapshot, save
    natural_key: {type: job_template, name: "etcd snapshot, save", organization: *org}
    project: *project
    inventory: *inventory
    playbook: snapshot.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_snapshot_keep
            question_name: Snapshots to keep, or 0 for all
            type: integer
            min: 0
            max: 10000
            default: 7
            required: true

  - name: etcd snapshot, restore
    natural_key: {type: job_template, name: "etcd snapshot, restore", organization: *org}
    project: *project
    inventory: *inventory
    playbook: restore.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_restore_snapshot
            question_name: The snapshot's path on a member
            type: text
            default: ""
            required: true
          - variable: etcd_restore_off
            question_name: The members outside the inventory that are off, with commas between them
            type: text
            default: ""
            required: false
          - variable: etcd_restore_confirm
            question_name: Lose every change that was made after it
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true

  - name: etcd CA, rotate
    natural_key: {type: job_template, name: "etcd CA, rotate", organization: *org}
    project: *project
    inventory: *inventory
    playbook: rotate.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    # The restart commands run as root, so they belong in the inventory and not in a survey.
    extra_vars: *may_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: etcd_certs_restart_timeout
            question_name: Seconds to wait for each restart
            type: integer
            min: 1
            max: 3600
            default: 120
            required: true

  - name: Kubernetes cluster, status
    natural_key: {type: job_template, name: "Kubernetes cluster, status", organization: *org}
    project: *project
    inventory: *inventory
    playbook: status.yml
    become_enabled: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: cluster_status_warn_days
            question_name: Fail on a certificate that ends within this many days
            type: integer
            min: 0
            max: 36500
            default: 30
            required: true

  - name: Kubernetes certificates, renew
    natural_key: {type: job_template, name: "Kubernetes certificates, renew", organization: *org}
    project: *project
    inventory: *inventory
    playbook: renew_control_plane.yml
    become_enabled: true
    ask_job_type_on_launch: true
    ask_limit_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: kubeadm_certs_renew_days
            question_name: Renew what ends within this many days
            type: integer
            min: 0
            max: 36500
            default: 30
            required: true

  - name: Kubernetes nodes, join
    natural_key: {type: job_template, name: "Kubernetes nodes, join", organization: *org}
    project: *project
    inventory: *inventory
    playbook: join.yml
    become_enabled: true
    ask_job_type_on_launch: true
    ask_limit_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: kubeadm_join_wait_ready
            question_name: Wait until each node is Ready
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true
          - variable: kubeadm_join_retries
            question_name: Retries for each node
            type: integer
            min: 0
            max: 10
            default: 3
            required: true

  - name: Kubernetes endpoints, update
    natural_key: {type: job_template, name: "Kubernetes endpoints, update", organization: *org}
    project: *project
    inventory: *inventory
    playbook: endpoints.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: kubeadm_endpoints_timeout
            question_name: How long to wait for each API server
            type: text
            default: 180s
            required: true

  - name: Kubernetes nodes, remove
    natural_key: {type: job_template, name: "Kubernetes nodes, remove", organization: *org}
    project: *project
    inventory: *inventory
    playbook: leave.yml
    become_enabled: true
    ask_job_type_on_launch: true
    job_slice_count: 1
    extra_vars: *never_create
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - variable: kubeadm_leave_hosts
            question_name: The hosts to remove, joined by commas
            type: text
            default: ""
            required: true
          - variable: kubeadm_leave_dead
            question_name: Those that do not answer are off for good
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true
          - variable: kubeadm_leave_delete_bare_pods
            question_name: Delete pods that have no controller
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true
          - variable: kubeadm_leave_delete_emptydir_data
            question_name: Evict pods that would lose their emptyDir data
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true
