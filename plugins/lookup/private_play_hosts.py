from __future__ import annotations

DOCUMENTATION = """
name: private_play_hosts
short_description: Private to the playbooks of keelson.kube
description: Gives a play its C(hosts), and fails when there are none. It is not for use outside those playbooks.
options:
  _terms:
    description: The parts of the cluster, as for the lookup C(keelson.kube.hosts).
  matches:
    description: With this, the terms are patterns of hosts, and these are the hosts that they match.
    type: list
    elements: str
  may_be_limited_away:
    description: Pass when C(--limit) leaves none of the hosts.
    type: bool
    default: false
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError

from ..plugin_utils.ansible_internals import Lookup
from ..plugin_utils.groups import Groups

# With these options no play runs, and a linter gives no inventory.
_ONLY_READING = ("syntax", "listhosts", "listtasks", "listtags")


class LookupModule(Lookup):
    """Ansible itself skips a play that has no hosts, and exits with 0: a scheduled backup would save nothing."""

    def run(
        self, terms: list[Any], variables: Any = None, *, matches: Any = None, may_be_limited_away: bool = False
    ) -> list[Any]:
        if matches is None:
            groups = Groups(variables, self.template)
            sought, patterns, matches = groups.sought(*terms), groups.names(*terms), groups.hosts(*terms)
            advice = ", or name your groups in keelson_etcd_group, keelson_control_plane_group and keelson_node_group"
        else:
            sought = patterns = terms
            advice = ""
        if any(context.CLIARGS.get(option) for option in _ONLY_READING):
            return patterns or sought
        if not matches:
            raise AnsibleError(
                f"Nothing was done: there is no host in {', '.join(sought)}. Check the inventory{advice}."
            )
        # Until a play has its hosts, this variable holds every host within --limit.
        is_limited_away = "ansible_limit" in variables and set(matches).isdisjoint(variables["ansible_play_hosts_all"])
        if is_limited_away and not may_be_limited_away:
            raise AnsibleError(f"Nothing was done: --limit leaves no host of {', '.join(patterns)}.")
        return patterns
