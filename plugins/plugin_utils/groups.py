"""Which inventory groups play which part in a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError

# The first of each part's names that the inventory has. The variable keelson_<part>_group overrides it.
_NAMES = {
    "etcd": ("etcd",),
    "control_plane": ("kube_control_plane", "kube-master"),
    "node": ("kube_node", "kube-node"),
    "cluster": ("k8s_cluster", "k8s-cluster"),
}
# What stands in for a part whose group is missing or empty.
_STAND_INS = {"etcd": ("control_plane",), "cluster": ("control_plane", "node")}


class Groups:
    """The parts "etcd", "control_plane", "node" and "cluster" of an inventory."""

    def __init__(self, variables: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self._groups: Mapping[str, Sequence[str]] = variables["groups"]
        self._chosen = {
            part: str(template(variables[f"keelson_{part}_group"]))
            for part in _NAMES
            if variables.get(f"keelson_{part}_group")
        }

    @property
    def has_legacy_names(self) -> bool:
        return "kube-master" in self._groups and "kube_control_plane" not in self._groups

    def names(self, *parts: str) -> list[str]:
        """Return the names of the groups that hold the parts' hosts."""
        found = []
        for part in parts:
            if part in self._chosen and self._chosen[part] not in self._groups:
                raise AnsibleError(f"keelson_{part}_group is {self._chosen[part]}, and the inventory has no such group")
            candidates = [self._chosen[part]] if part in self._chosen else _NAMES[part]
            found += [name for name in candidates if self._groups.get(name)][:1] or self.names(
                *_STAND_INS.get(part, ())
            )
        return list(dict.fromkeys(found))

    def hosts(self, *parts: str) -> list[str]:
        """Return the parts' hosts, once each, in inventory order."""
        return list(dict.fromkeys(str(host) for name in self.names(*parts) for host in self._groups[name]))
