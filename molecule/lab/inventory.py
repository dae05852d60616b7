"""What a lab is made of, and the Ansible inventory that describes it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml


@dataclass(frozen=True)
class Platform:
    """One host to boot. A Kubernetes version, such as "1.34", makes it a full host."""

    name: str
    groups: list[str] = field(default_factory=list, hash=False)
    kubernetes: str = ""
    init: Literal["systemd", "sshd"] = "systemd"  # sshd alone is for labs of hundreds, and runs no unit


@dataclass
class Inventory:
    """Hosts, groups and variables. It needs no connection settings: SSH knows the hosts by name."""

    groups: dict[str, list[str]] = field(default_factory=dict)
    group_vars: dict[str, dict[str, Any]] = field(default_factory=dict)
    host_vars: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, platforms: list[Platform]) -> "Inventory":
        groups: dict[str, list[str]] = {}
        for platform in platforms:
            for group in platform.groups or ["ungrouped"]:
                groups.setdefault(group, []).append(platform.name)
        return cls(groups)

    def without(self, *hosts: str) -> "Inventory":
        groups = {group: [host for host in members if host not in hosts] for group, members in self.groups.items()}
        return Inventory(groups, self.group_vars, self.host_vars)

    def variable(self, host: str, name: str) -> Any:
        """A variable of the host, or else of the group `all`. It is None when neither has it."""
        return (self.group_vars.get("all", {}) | self.host_vars.get(host, {})).get(name)

    def render(self) -> str:
        children = {
            group: {
                "hosts": {host: dict(self.host_vars.get(host, {})) for host in self.groups.get(group, [])},
                "vars": self.group_vars.get(group, {}),
            }
            for group in self.groups | self.group_vars
        }
        everyone = children.pop("all", {})
        return str(yaml.safe_dump({"all": {**everyone, "children": children}}, sort_keys=False))


def read_scenario(path: Path) -> tuple[list[Platform], Inventory]:
    """Read the platforms and the inventory variables of a molecule.yml."""
    scenario = yaml.safe_load(path.read_text())
    platforms = [
        Platform(name, entry.get("groups", []), entry.get("kubernetes", ""))
        for entry in scenario["platforms"]
        for name in _expand(entry["name"])
    ]
    variables = scenario.get("provisioner", {}).get("inventory", {})
    groups = Inventory.of(platforms).groups
    return platforms, Inventory(groups, variables.get("group_vars", {}), variables.get("host_vars", {}))


def _expand(name: str) -> list[str]:
    """Expand a numeric range, as in w[1:30], the way an inventory does."""
    match = re.fullmatch(r"(.*)\[(\d+):(\d+)\](.*)", name)
    if not match:
        return [name]
    head, first, last, tail = match.groups()
    return [f"{head}{number:0{len(first)}}{tail}" for number in range(int(first), int(last) + 1)]
