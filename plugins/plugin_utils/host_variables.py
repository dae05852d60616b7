"""Reading the variables of any host, as the present task would see them there under kubespray."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
from ansible.errors import AnsibleActionFail, AnsibleUndefinedVariable

from .ansible_internals import Action, Data, Variables, untrusted
from .binary_action import is_omit, plain
from .groups import PARTS, Groups


class UndefinedInput(AnsibleActionFail):
    """A variable that refers to something that is not defined."""


# Ansible imports this file before it forks, so no task has to build the parser's patterns again.
_JINJA = jinja2.Environment()
_JINJA.parse("")


@functools.cache
def names_in(template: str) -> list[str]:
    """Return the variables that a template mentions."""
    if "{" not in template:
        return []
    return [name.name for name in _JINJA.parse(str(template)).find_all(jinja2.nodes.Name)]


class Defaults(NamedTuple):
    of_roles: list[Data]  # the task's own role is first
    values: Data  # those that its defaults have had, by what they inherit


class HostVariables:
    """The variables of one host."""

    def __init__(self, action: Action, host: str, raw: Data, defaults: Defaults) -> None:
        self.raw, self._action, self._host, self._defaults = raw, action, host, defaults

    def is_set(self, name: str) -> bool:
        """Return whether the user set a variable. A role's default, ours or kubespray's, is not the user's."""
        return name in self.raw and not any(self._is_default_in(role, name) for role in self._defaults.of_roles)

    def is_our_default(self, name: str) -> bool:
        """Return whether a variable still has the default of the task's own role."""
        return name in self.raw and self._is_default_in(self._defaults.of_roles[0], name)

    def value(self, name: str) -> Any:
        """Return a variable's value, or None when it has none."""
        template = self.raw.get(name)
        if template is None or not self.is_our_default(name):
            return self._evaluate(name)
        # Our defaults inherit through `| default()`, which would take a mistake in the inventory for "not set".
        # So what they inherit is evaluated first. Hosts that inherit the same get the same, with no more Jinja.
        inherited = {source: self.value(source) for source in names_in(str(template)) if source in self.raw}
        key = json.dumps([name, inherited])
        if key not in self._defaults.values:
            self._defaults.values[key] = self._evaluate(name)
        return self._defaults.values[key]

    def _evaluate(self, name: str) -> Any:
        template = self.raw.get(name)
        if template is None:
            return None
        try:
            value = plain(self._action.template(template, self.raw))
        except AnsibleUndefinedVariable as error:
            if not self.is_set(name):
                return None  # kubespray leaves some defaults undefined on purpose
            raise UndefinedInput(untrusted(f"{self._host}: {name} cannot be evaluated: {error.message}")) from None
        return None if is_omit(value) else value

    def read(self, values: Sequence[str], presences: Sequence[str]) -> Data:
        """Return some variables' values, and whether some others are set."""
        found = {name: self.value(name) for name in values}
        return {**found, **{f"{name} is set": self.is_set(name) for name in presences}}

    def read_known(self, values: Sequence[str], presences: Sequence[str]) -> Data:
        """Like read(), but list under "unknown variables" those that refer to something undefined."""
        found, unknown = self.read([], presences), []
        for name in values:
            try:
                found[name] = self.value(name)
            except UndefinedInput:
                unknown.append(name)
        return {**found, "unknown variables": unknown}

    def _is_default_in(self, defaults: Data, name: str) -> bool:
        return name in defaults and bool(defaults[name] == self.raw[name])


class Inventory:
    """The groups, and the variables of their hosts."""

    def __init__(self, action: Action) -> None:
        self.action, self.variables = action, action.variables()
        self.groups = Groups(action.task_vars, action.template)
        self._hosts: dict[str, HostVariables] = {}

    @functools.cached_property
    def implied_groups(self) -> dict[str, list[str]]:
        return self.groups.implied(self.variables)

    @functools.cached_property
    def defaults(self) -> Defaults:
        return Defaults(self.action.role_defaults(), {})

    def host(self, name: str, view: Variables | None = None) -> HostVariables:
        if view is None and name in self._hosts:
            return self._hosts[name]
        raw = (view or self.variables).of(name, self.implied_groups.get(name, []))
        found = HostVariables(self.action, name, raw, self.defaults)
        return found if view else self._hosts.setdefault(name, found)

    def describe(self) -> Data:
        """Return what the Go type operation.Inventory holds."""
        hosts = {part: self.hosts(part) for part in (*PARTS, "batch", "play")}
        return {**hosts, "legacy_names": self.groups.has_legacy_names(self.variables)}

    def describe_rest(self) -> Data:
        """Return what the Go type operation.Rest holds."""
        return {
            "all": [str(host) for host in self.action.task_vars["groups"]["all"]],
            "wanted": [str(host) for host in self.action.task_vars["ansible_play_hosts_all"]],
            "has_etcd_group": self.groups.names("etcd") != self.groups.names("control_plane"),
        }

    def hosts(self, *selectors: str) -> list[str]:
        """Return the hosts of parts, or of "batch", "play", "clients", "target" or "target in PART"."""
        return list(dict.fromkeys(str(host) for selector in selectors for host in self._select(selector)))

    def _select(self, selector: str) -> Sequence[str]:
        if selector in ("batch", "play"):
            return list(self.action.task_vars["ansible_play_batch" if selector == "batch" else "ansible_play_hosts"])
        if selector == "clients":  # the binary reads the list, so a host that it only seems to name does no harm
            listed = [self.host(first).value("etcd_certs_clients") for first in self.groups.hosts("etcd")[:1]]
            text = json.dumps(listed, ensure_ascii=False)
            return [host for host in self.action.task_vars["groups"]["all"] if host in text] if any(listed) else []
        if selector.startswith("target"):
            part = selector.partition(" in ")[2]
            return [self.action.target] if not part or self.action.target in self.groups.hosts(part) else []
        return self.groups.hosts(selector)
