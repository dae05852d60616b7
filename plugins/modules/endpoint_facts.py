# Generated from the Go declaration by "make docs". The module itself is a binary,
# which the action plugin of the same name runs.

DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Predicts its changes without making them.
    support: full
  diff_mode:
    description: Shows what changes.
    support: full
  platform:
    description: Runs on Linux, on amd64 and arm64.
    platforms: posix
    support: N/A
author: The keelson.kube maintainers (!UNKNOWN)
description:
  - Returns the addresses and URLs that kubespray works out in Jinja, and says where each came from. It changes
    nothing.
  - 'In a playbook it needs no arguments: it reads the inventory, and runs on the controller. It connects to the
    task''s host only when neither the inventory nor facts give that host''s address.'
module: endpoint_facts
notes:
  - Only the role keelson.kube.endpoint_facts can ask other hosts for their addresses, as a run with --limit and no
    cached facts may need. The role also sets the facts as plain variables.
options:
  groups:
    description:
      - The cluster's hosts. A playbook supplies them from the inventory.
    suboptions:
      cluster:
        description:
          - Every Kubernetes host.
        elements: str
        type: list
      control_plane:
        description:
          - The control-plane hosts.
        elements: str
        type: list
      etcd:
        description:
          - The etcd members. When there are none, the control-plane hosts are the members.
        elements: str
        type: list
    type: dict
  host:
    description:
      - The host to work out facts for. A playbook supplies the task's host.
    type: str
  hosts:
    description:
      - 'For each member, each control-plane host and C(host): its C(variables), such as C(ip), and its C(own) values
        for facts. A playbook supplies them from the inventory.'
    type: dict
  rules:
    choices:
      - auto
      - current
      - legacy
    default: auto
    description:
      - Which of kubespray's rules give the endpoints, those of today or those of 2016. C(auto) means legacy for an
        inventory that has C(kube-master) and no C(kube_control_plane), and current otherwise.
    type: str
short_description: Work out a cluster's API server and etcd endpoints from its inventory
"""

EXAMPLES = r"""
- name: Work out the endpoints
  keelson.kube.endpoint_facts:

- name: Use one
  ansible.builtin.debug:
    var: ansible_facts.etcd_access_addresses

- name: Apply the rules of 2016, and see what chose each value
  keelson.kube.endpoint_facts:
    rules: legacy
  register: endpoints
"""

RETURN = r"""
ansible_facts:
  contains:
    apiserver_access_port:
      description: The external balancer's port, else the API port.
      returned: success
      type: int
    endpoint_facts_cluster:
      contains:
        cluster:
          description: Every Kubernetes host.
          elements: str
          returned: success
          type: list
        control_plane:
          description: The control-plane hosts.
          elements: str
          returned: success
          type: list
        etcd:
          description: The etcd members. When there are none, the control-plane hosts are the members.
          elements: str
          returned: success
          type: list
      description: The cluster's hosts. Its C(addresses) has the C(address) and C(access_address) of each member and
        control-plane host.
      returned: success
      type: dict
    etcd_access_address:
      description: The address at which other hosts reach this host's etcd.
      returned: success
      type: str
    etcd_access_addresses:
      description: The members' client URLs, joined by commas.
      returned: success
      type: str
    etcd_access_addresses_list:
      description: C(etcd_access_addresses) as a list.
      elements: str
      returned: success
      type: list
    etcd_access_endpoint:
      description: The members' client URLs with C(etcd_multiaccess), else C(etcd_endpoint).
      returned: success
      type: str
    etcd_access_endpoint_list:
      description: C(etcd_access_endpoint) as a list.
      elements: str
      returned: success
      type: list
    etcd_address:
      description: etcd's address on this host.
      returned: success
      type: str
    etcd_after_v3:
      description: Whether etcd is version 3 or later.
      returned: success
      type: bool
    etcd_authority:
      description: C(access_ip), else loopback, with etcd's client port.
      returned: success
      type: str
    etcd_client_url:
      description: The URL at which clients reach this host's etcd.
      returned: success
      type: str
    etcd_container_bin_dir:
      description: Where the image of C(etcd_version) keeps its programs.
      returned: success
      type: str
    etcd_endpoint:
      description: C(etcd_authority) as a URL.
      returned: success
      type: str
    etcd_events_access_address:
      description: The address at which other hosts reach this host's etcd-events.
      returned: success
      type: str
    etcd_events_access_addresses:
      description: The events cluster's client URLs, joined by commas.
      returned: success
      type: str
    etcd_events_access_addresses_list:
      description: C(etcd_events_access_addresses) as a list.
      elements: str
      returned: success
      type: list
    etcd_events_client_url:
      description: The URL at which clients reach this host's etcd-events.
      returned: success
      type: str
    etcd_events_peer_addresses:
      description: NAME=URL for each member of etcd-events, joined by commas.
      returned: success
      type: str
    etcd_events_peer_addresses_list:
      description: C(etcd_events_peer_addresses) as a list.
      elements: str
      returned: success
      type: list
    etcd_events_peer_url:
      description: The URL at which other members reach this host's etcd-events.
      returned: success
      type: str
    etcd_member_name:
      description: The member's name; empty on other hosts.
      returned: success
      type: str
    etcd_metrics_addresses:
      description: The members' metrics URLs, joined by commas.
      returned: success
      type: str
    etcd_metrics_addresses_list:
      description: C(etcd_metrics_addresses) as a list.
      elements: str
      returned: success
      type: list
    etcd_peer_addresses:
      description: NAME=URL for each member, joined by commas.
      returned: success
      type: str
    etcd_peer_addresses_list:
      description: C(etcd_peer_addresses) as a list.
      elements: str
      returned: success
      type: list
    etcd_peer_url:
      description: The URL at which other members reach this host's etcd.
      returned: success
      type: str
    etcd_proxy_member_name:
      description: The name of a Kubernetes host's etcd proxy; empty on other hosts.
      returned: success
      type: str
    first_kube_control_plane_address:
      description: The first control-plane host's access address.
      returned: success
      type: str
    is_etcd_master:
      description: Whether this is an etcd member.
      returned: success
      type: bool
    is_etcd_proxy:
      description: Whether this is a Kubernetes host.
      returned: success
      type: bool
    kube_apiserver_access_address:
      description: The address at which other hosts reach this host's API server.
      returned: success
      type: str
    kube_apiserver_access_endpoint:
      description: Every API server's URL, joined by commas; without multiaccess, the endpoint.
      returned: success
      type: str
    kube_apiserver_access_endpoint_list:
      description: C(kube_apiserver_access_endpoint) as a list.
      elements: str
      returned: success
      type: list
    kube_apiserver_address:
      description: The API server's address on this host.
      returned: success
      type: str
    kube_apiserver_count:
      description: The number of control-plane hosts.
      returned: success
      type: int
    kube_apiserver_endpoint:
      description: The URL at which this host reaches the API.
      returned: success
      type: str
    kube_apiserver_global_endpoint:
      description: The API's URL that works from any host.
      returned: success
      type: str
    kube_apiserver_insecure_access_endpoint:
      description: The plain HTTP URL of every API server, joined by commas; without multiaccess, only this host's.
      returned: success
      type: str
    kube_apiserver_insecure_access_endpoint_list:
      description: C(kube_apiserver_insecure_access_endpoint) as a list.
      elements: str
      returned: success
      type: list
    kube_apiserver_insecure_bind_address:
      description: Where the API server's plain HTTP port listens.
      returned: success
      type: str
    kube_apiserver_insecure_endpoint:
      description: The URL of the API server's plain HTTP port.
      returned: success
      type: str
    kubeadm_discovery_address:
      description: The host and port through which this host joins.
      returned: success
      type: str
    main_access_ip:
      description: The address that other hosts use; IPv4 when that stack is on.
      returned: success
      type: str
    main_access_ips:
      description: The address that other hosts use, in each family.
      elements: str
      returned: success
      type: list
    main_ip:
      description: The host's address; IPv4 when that stack is on.
      returned: success
      type: str
    main_ips:
      description: The host's address in each family.
      elements: str
      returned: success
      type: list
  description: The facts.
  returned: success
  type: dict
explanation:
  contains:
    fact:
      description: The fact's name.
      returned: success
      type: str
    source:
      description: The variable or rule that gave the fact.
      returned: success
      type: str
    value:
      description: The fact's value.
      returned: success
      type: str
  description: Where each address came from, and which rule chose each endpoint.
  elements: dict
  returned: success
  type: list
rules:
  description: The rules that applied, C(current) or C(legacy).
  returned: success
  type: str
"""
