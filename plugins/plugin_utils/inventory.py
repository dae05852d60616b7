"""Reading the variables of any host, as the present task would see them there."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from ansible import errors
from ansible.errors import AnsibleActionFail, AnsibleUndefinedVariable
from ansible.utils.unsafe_proxy import wrap_var

from . import spool
from .action import BinaryAction, Data, is_omit, plain
from .endpoint_names import FACTS, VARIABLES
from .groups import Groups

_OMITTED = getattr(errors, "AnsibleValueOmittedError", ())  # from 2.19
# In a template, a name that can only be a fact's. The others that begin so are settings of the connection.
_FACT_NAME = re.compile(r"\bansible_(?!ssh_)\w+")


class _Filtered:
    """One of the variable manager's caches, with each host's entries passed through a function."""

    def __init__(self, cache: Any, keep: Callable[[str, Mapping[str, Any]], Data]) -> None:
        self._cache, self._keep = cache, keep

    def get(self, host: str, *default: Any) -> Data:
        try:
            return self._keep(host, self._cache.get(host, *default) or {})
        except KeyError:  # from 2.19, for a host with no facts
            return self._keep(host, {})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)


class UndefinedInput(AnsibleActionFail):
    """A variable that refers to something that is not defined."""


def _without_cached_facts(host: str, facts: Mapping[str, Any]) -> Data:
    gathered = wrap_var(spool.get("network facts", host) or {})
    return {**gathered, **{name: value for name, value in facts.items() if name not in FACTS}}


def _without_published_facts(host: str, variables: Mapping[str, Any]) -> Data:
    ours = spool.get("published", host) or {}
    return {name: value for name, value in variables.items() if name not in ours or ours[name] != value}


class InventoryAction(BinaryAction):
    """An action that needs the cluster's groups, or other hosts' variables."""

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.task_vars, self._templar.template)

    @property
    def _play(self) -> Any:
        return self._task._parent._play  # 2.14 has no Task.get_play

    @property
    def play_id(self) -> str:  # type: ignore[override]
        return str(self._play._uuid)

    def variables_of(self, host: str) -> Data:
        """Return a host's variables, not yet templated. Unlike hostvars, they include the play's and the roles'."""
        manager = self._task.get_variable_manager()
        variables = manager.get_vars(play=self._play, host=manager._inventory.get_host(host), task=self._task)
        return {"ansible_host": host, **variables}  # as Ansible fills it in for a running task

    def evaluate(self, host: str, variables: Data, name: str) -> Any:
        """Return one of a host's variables, or None when it has no value."""
        if variables.get(name) is None:
            return None
        try:
            value = plain(self._templar.copy_with_new_env(available_variables=variables).template(variables[name]))
        except _OMITTED:
            return None
        except AnsibleUndefinedVariable as error:
            if self._is_role_default(variables, name):
                return None  # kubespray leaves some defaults undefined on purpose
            raise UndefinedInput(f"{host}: {name} cannot be evaluated: {error.message}") from None
        return None if is_omit(value) else value

    def role_setting(self, host: str, variables: Data, name: str, *, secret: bool = False) -> Any:
        """Return a variable of the task's role, whose defaults may read only variables with a "_" in their names."""
        template = self._role_defaults[0].get(name)
        if not isinstance(template, str) or variables.get(name) != template:
            return self.evaluate(host, variables, name)
        # Evaluated by themselves, since `| default()` would take a mistake in one of them for "not set".
        words = re.findall(r"\w+_\w+", re.sub(r"'[^']*'", "", template))
        sources = {word: self.evaluate(host, variables, word) for word in words if word in variables}
        if secret and sources:
            return self.evaluate(host, variables, name)
        # Compiling Jinja is most of what a fork costs, and most hosts' sources are the same.
        key = ("default", name, json.dumps(sources))
        known = spool.get(*key)
        if known is None:
            known = [self.evaluate(host, variables, name)]
            spool.put(*key, value=known)
        return known[0]

    def endpoint_inputs(self, host: str) -> Data:
        """Return what the endpoint rules need to know of a host."""
        can_gather = host == self.target and spool.get("network facts", host) is None
        try:
            inputs, lacks_facts = self._read_endpoint_inputs(host)
            if not (lacks_facts and can_gather):
                return inputs
        except UndefinedInput:
            if not can_gather:
                raise
        # Many inventories take an address from a fact, as in ip: "{{ ansible_facts.eth1.ipv4.address }}".
        subset = {"gather_subset": ["!all", "!min", "network"]}
        gathered = self._execute_module("ansible.legacy.setup", module_args=subset, task_vars=self.task_vars)
        spool.put("network facts", host, value=plain(gathered.get("ansible_facts", {})))
        return self._read_endpoint_inputs(host)[0]

    def _read_endpoint_inputs(self, host: str) -> tuple[Data, bool]:
        """Also return whether one of them names a fact that is not gathered, which `| default()` would hide."""
        with self._hiding_our_facts():
            variables = self.variables_of(host)
            inputs = {name: self.evaluate(host, variables, name) for name in VARIABLES if name in variables}
            # Another role's default for a fact is a rival's rule, not the user's choice.
            own = [name for name in FACTS if name in variables and not self._is_role_default(variables, name)]
            if isinstance(balancer := inputs.get("loadbalancer_apiserver"), dict):
                inputs["loadbalancer_apiserver"] = {key: balancer.get(key) for key in ("address", "port")}
            theirs = [variables[name] for name in [*inputs, *own] if not self._is_role_default(variables, name)]
            named = {name for text in theirs if isinstance(text, str) for name in _FACT_NAME.findall(text)}
            lacks_facts = "default_ipv4" not in variables.get("ansible_facts", {}) and any(
                name == "ansible_facts" or name not in variables for name in named
            )
            return {
                "variables": inputs,
                "own": {name: self.evaluate(host, variables, name) for name in own},
                "route": spool.get("route", self.play_id, host) or self._known_route(host, variables),
            }, lacks_facts

    def remember_published(self, facts: Data) -> None:
        """Note the variables that the role is about to set, so that they never pass for the user's."""
        theirs = _without_published_facts(self.host, self._task.get_variable_manager()._vars_cache.get(self.host, {}))
        spool.put("published", self.host, value={name: value for name, value in facts.items() if name not in theirs})

    def _known_route(self, host: str, variables: Data) -> Data:
        route: Data = {}
        for family in ("ipv4", "ipv6"):
            default, source = variables.get("ansible_facts", {}).get(f"default_{family}"), "default route, from facts"
            # Evaluating the injected copy of a fact would raise a deprecation warning.
            if variables.get(f"ansible_default_{family}", default) != default:
                default = self.evaluate(host, variables, f"ansible_default_{family}")
                source = f"ansible_default_{family}"
            if isinstance(default, Mapping) and default.get("address"):
                route = {"source": source, **route, family: plain(default["address"])}
        return route

    @cached_property
    def _role_defaults(self) -> list[Data]:
        return [role.get_default_vars() for role in [self._task._role, *self._play.get_roles()] if role]

    def _is_role_default(self, variables: Data, name: str) -> bool:
        return any(name in defaults and defaults[name] == variables[name] for defaults in self._role_defaults)

    @contextmanager
    def _hiding_our_facts(self) -> Iterator[None]:
        """Facts outrank the inventory, so an old one of ours would hide a change there. This is a fork's own copy."""
        manager = self._task.get_variable_manager()
        facts, included = manager._fact_cache, manager._vars_cache
        manager._fact_cache = _Filtered(facts, _without_cached_facts)
        manager._vars_cache = _Filtered(included, _without_published_facts)
        try:
            yield
        finally:
            manager._fact_cache, manager._vars_cache = facts, included
