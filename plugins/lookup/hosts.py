from __future__ import annotations

DOCUMENTATION = """
name: hosts
short_description: The hosts that play a part in the cluster, whatever their groups are called
description:
  - Knows kubespray's group names, old and new, and the variables C(keelson_etcd_group),
    C(keelson_control_plane_group), C(keelson_node_group), C(keelson_route_reflector_group) and
    C(keelson_cluster_group).
options:
  _terms:
    description: One or more of C(etcd), C(control_plane), C(node), C(route_reflector) and C(cluster).
    required: true
  pattern:
    description: Return the names of the groups, for a play's C(hosts), in place of their hosts.
    type: bool
    default: false
  implied:
    description:
      - Return the hosts that lack the variables of a group which kubespray would put them into, such as C(k8s_cluster).
      - Each is a mapping of C(name) and C(groups), for M(ansible.builtin.add_host). The terms are not used.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Run on every host of the cluster
  hosts: "{{ query('keelson.kube.hosts', 'etcd', 'cluster', pattern=true) }}"
"""

RETURN = """
_list:
  description: The names, once each, in inventory order.
  type: list
"""

from typing import Any

from ..plugin_utils.ansible_internals import Lookup
from ..plugin_utils.groups import Groups


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Any = None, *, pattern: bool = False, implied: bool = False) -> Any:
        groups = Groups(variables, self.template)
        if implied:
            return [
                {"name": host, "groups": names} for host, names in groups.implied(self.variables(variables)).items()
            ]
        if pattern:
            # With no such group, the usual name makes Ansible say what the inventory lacks.
            return groups.names(*terms) or ["kube_control_plane"]
        return groups.hosts(*terms)
