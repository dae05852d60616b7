from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.groups import Groups

DOCUMENTATION = """
name: hosts
short_description: The hosts that play a part in the cluster, whatever their groups are called
description:
  - Knows kubespray's group names, old and new, and the variables C(keelson_etcd_group),
    C(keelson_control_plane_group), C(keelson_node_group) and C(keelson_cluster_group).
options:
  _terms:
    description: One or more of C(etcd), C(control_plane), C(node) and C(cluster).
    required: true
  pattern:
    description: Return the names of the groups, for a play's C(hosts), in place of their hosts.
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


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, pattern: bool = False) -> list[str]:
        groups = Groups(variables, self._templar.template)
        if not pattern:
            return groups.hosts(*terms)
        # With no such group, the usual name makes Ansible say what the inventory lacks.
        return groups.names(*terms) or ["kube_control_plane"]
