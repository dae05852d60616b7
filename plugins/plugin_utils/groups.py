"""Which inventory groups play which part in a cluster, read as kubespray reads them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError

from .ansible_internals import Variables

# Each part's group, and then its old name. The variable keelson_<part>_group names another.
PARTS = {
    "etcd": ("etcd",),
    "control_plane": ("kube_control_plane", "kube-master"),
    "node": ("kube_node", "kube-node"),
    "route_reflector": ("calico_rr", "calico-rr"),
    "cluster": ("k8s_cluster", "k8s-cluster"),
}
_CLUSTER_PARTS = ("control_plane", "node", "route_reflector")
# kubespray puts a host into each of these groups when it is in one of those listed.
_IMPLIED = {
    "kube_control_plane": ("kube-master",),
    "kube_node": ("kube-node",),
    "calico_rr": ("calico-rr",),
    "no_floating": ("no-floating",),
    "k8s_cluster": tuple(name for part in _CLUSTER_PARTS for name in PARTS[part]),
}


class Groups:
    """The parts of an inventory."""

    def __init__(self, variables: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self._groups: Mapping[str, Sequence[str]] = variables["groups"]
        settings = {part: variables.get(f"keelson_{part}_group") for part in PARTS}
        self._chosen = {part: str(template(setting)) for part, setting in settings.items() if setting}

    def names(self, *parts: str) -> list[str]:
        """Return the names of the groups that hold the parts' hosts."""
        return list(dict.fromkeys(name for part in parts for name in self._names(part)))

    def sought(self, *parts: str) -> list[str]:
        """Return the names of the groups in which the parts' hosts are looked for."""
        stand_ins = {"etcd": ("control_plane",), "cluster": _CLUSTER_PARTS}
        every = [each for part in parts for each in (part, *stand_ins.get(part, ()))]
        return list(dict.fromkeys(self._chosen.get(part, PARTS[part][0]) for part in every))

    def hosts(self, *parts: str) -> list[str]:
        """Return the parts' hosts, once each, in inventory order."""
        return self._hosts_of(self.names(*parts))

    def _hosts_of(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(str(host) for name in names for host in self._groups.get(name, ())))

    def _names(self, part: str) -> list[str]:
        if chosen := self._chosen.get(part):
            if chosen not in self._groups:
                raise AnsibleError(f"keelson_{part}_group is {chosen}, and the inventory has no such group")
            if self._groups[chosen]:
                return [chosen]
        own = [] if chosen else [name for name in PARTS[part] if self._groups.get(name)]
        if part == "etcd":
            return own or self.names("control_plane")
        if part != "cluster":
            return own
        # kubespray makes k8s_cluster from the hosts of its play, so under --limit that group is incomplete.
        parts = self.names(*_CLUSTER_PARTS)
        is_complete = set(self._hosts_of(own)) >= set(self._hosts_of(parts))
        return own if is_complete else parts + own

    def has_legacy_names(self, variables: Variables) -> bool:
        new = "kube_control_plane"
        return "kube-master" in self._groups and new not in self._groups and not group_variables(variables, new)

    def implied(self, variables: Variables) -> dict[str, list[str]]:
        """Return, for each host, the groups that kubespray would add it to and whose variables it now lacks."""
        lacking: dict[str, list[str]] = {}
        for group, sources in _IMPLIED.items():
            members = set(self._hosts_of([group]))
            outside = [host for host in self._hosts_of(sources) if host not in members]
            if outside and group_variables(variables, group):
                for host in outside:
                    lacking.setdefault(host, []).append(group)
        return lacking


def group_variables(variables: Variables, group: str) -> list[str]:
    """Return the names of the variables that a host gains from a group, which need not exist."""
    without, within = (variables.of("keelson-probe", also_in) for also_in in ([], [group]))
    magic = ("group_names", "hostvars", "vars", "omit")
    return [name for name in within if name not in magic and (name not in without or within[name] != without[name])]
