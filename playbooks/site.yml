---
- name: Endpoints
  ansible.builtin.import_playbook: endpoint_facts.yml

# Where nothing has to change, these two spare each host the sessions of the last two plays.
- name: Have the join look ahead
  hosts: "{{ query('keelson.kube.hosts', 'control_plane', 'node', 'route_reflector', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Look ahead
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_join
        tasks_from: ahead
        rolespec_validate: false

- name: Have the status look ahead
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Look ahead
      ansible.builtin.import_role:
        name: keelson.kube.cluster_status
        tasks_from: ahead
        rolespec_validate: false

- name: Certificates
  ansible.builtin.import_playbook: etcd_certs.yml
  vars:
    __keelson_full_binary: true  # the later plays need it, so no host is sent the small one first

- name: Join the hosts to the cluster
  hosts: "{{ query('keelson.kube.hosts', 'control_plane', 'node', 'route_reflector', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Converge the nodes, with the endpoints of the first play
      ansible.builtin.import_role:
        name: keelson.kube.kubeadm_join
        tasks_from: converge
        rolespec_validate: false

- name: Warn of what still differs from the inventory
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'control_plane', 'cluster', pattern=true) }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Compare
      ansible.builtin.import_role:
        name: keelson.kube.cluster_status
        tasks_from: warn
        rolespec_validate: false
