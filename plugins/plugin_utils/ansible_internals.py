"""Every use of a private part of Ansible. No other file of the collection reaches behind an underscore of Ansible's.

When a release of Ansible lacks one of these parts, the user gets one message that says so.
"""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from shlex import quote
from typing import Any, TypeVar, cast

from ansible import constants, errors, release
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.action import ActionBase
from ansible.plugins.lookup import LookupBase

Data = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class")

VERSION = tuple(int(number) for number in release.__version__.split(".")[:2])
# The folder of this run of ansible-playbook, which Ansible removes at exit.
RUN_FOLDER: str = constants.DEFAULT_LOCAL_TMP
_FORCES_TERMINAL = re.compile(r"(^|\s)-t+(\s|$)|(?i:RequestTTY\W+force)")


def private(function: Function) -> Function:
    """Explain the error of a function that reaches for a part which this Ansible lacks."""

    @functools.wraps(function)
    def explained(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except (AttributeError, ImportError) as error:
            raise errors.AnsibleActionFail(
                f"ansible-core {release.__version__} lacks a part that keelson.kube needs ({error}). "
                "Use ansible-core 2.14 to 2.21, or a newer keelson.kube."
            ) from None

    return cast(Function, explained)


def all_private(owner: type[Class]) -> type[Class]:
    for name, method in list(vars(owner).items()):
        if callable(method) and name not in ("run", "perform"):  # those two run the rest of the collection
            setattr(owner, name, private(method))
    return owner


@private
def untrusted(value: Any) -> Any:
    """Keep text from being taken for a template. From 2.19, no text is unless it is marked as one."""
    if VERSION >= (2, 19):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)


@all_private
class Variables:
    """The variables of any host, as a task would see them there."""

    def __init__(self, manager: Any, task: Any = None, play: Any = None) -> None:
        self._manager, self._task, self._play = manager, task, play

    def of(self, name: str, also_in: Sequence[str]) -> Data:
        """Return a host's variables, not yet templated, as if it were in some more groups."""
        inventory = self._manager._inventory
        host = copy.copy(inventory.get_host(name) or Host(name))
        host.groups = [*host.groups, *(inventory.groups.get(group) or _top_level(group) for group in also_in)]
        return {"ansible_host": name, **self._manager.get_vars(play=self._play, host=host, task=self._task)}

    def facts(self, name: str) -> Data:
        try:
            return dict(self._manager._fact_cache.get(name) or {})
        except KeyError:  # from 2.19, for a host with no facts
            return {}

    def included(self, name: str) -> Data:
        """Return what include_vars has set for a host."""
        return dict(self._manager._vars_cache.get(name, {}))

    def supposing(self, name: str, facts: Data, included: Data) -> Variables:
        """Return a view in which a host has other facts and included variables. Ansible's own state stays as it is."""
        view = object.__new__(type(self._manager))
        vars(view).update(vars(self._manager), _fact_cache={name: facts}, _vars_cache={name: included})
        return Variables(view, self._task, self._play)


def _top_level(name: str) -> Any:
    group = Group(name)
    group.depth = 1  # where group_by would put it, which decides its precedence
    return group


@all_private
class Lookup(LookupBase):
    """The base of our lookup plugin."""

    def template(self, value: Any) -> Any:
        return self._templar.template(value)

    def variables(self, task_vars: Data) -> Variables:
        return Variables(task_vars["hostvars"]._variable_manager)


@all_private
class Action(ActionBase):
    """The base of our action plugins. A subclass writes `perform`."""

    task_vars: Data
    may_ask_target = True
    _extra_environment = ""

    def perform(self, args: Data) -> Data:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Data | None = None) -> Data:
        self._supports_async = True  # ActionBase.__init__ resets a class attribute before 2.16
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        return dict(untrusted(self.perform(self._read_task())))

    def _read_task(self) -> Data:
        self.host = str(self.task_vars["inventory_hostname"])
        self.target = str(self._task.delegate_to or self.host)  # the host that the task connects to
        self.facts_host = self.target if self._task.delegate_facts else self.host  # the one that gets its facts
        self.is_async, self.is_check, self.wants_diff = self._task.async_val, self._task.check_mode, self._task.diff
        return dict(self._task.args)

    @property
    def _play(self) -> Any:
        return self._task._parent._play  # 2.14 has no Task.get_play

    def strategy(self) -> str:
        return str(self._play.strategy)

    def play_id(self) -> str:
        return str(self._play._uuid)

    def role_id(self) -> str:
        return str(self._task._role._uuid) if self._task._role else ""

    def role_defaults(self) -> list[Data]:
        """Return the defaults of each role that the task can see, with its own role's first."""
        own = self._task._role.get_default_vars() if self._task._role else {}
        return [own, *(role.get_default_vars() for role in self._play.get_roles())]

    def variables(self) -> Variables:
        return Variables(self._task.get_variable_manager(), self._task, self._play)

    def template(self, value: Any, variables: Mapping[str, Any] | None = None) -> Any:
        """Return None for `omit`, which is an exception from 2.19."""
        templar = self._templar if variables is None else self._templar.copy_with_new_env(available_variables=variables)
        try:
            return templar.template(value)
        except getattr(errors, "AnsibleValueOmittedError", ()):
            return None

    def run_module(self, name: str, args: Data) -> Data:
        return dict(self._execute_module(name, module_args=args, task_vars=self.task_vars))

    def start_module(self, name: str, args: Data, environment: str) -> Data:
        """Start a module under Ansible's async wrapper, with a NAME=value added to its environment."""
        self._extra_environment = " " + environment
        return dict(self._execute_module(name, module_args=args, task_vars=self.task_vars, wrap_async=True))

    def _compute_environment_string(self, raw_environment_out: Data | None = None) -> str:
        return str(super()._compute_environment_string(raw_environment_out)) + self._extra_environment

    def can_pipe(self) -> bool:
        if not self._connection.has_pipelining:
            return False
        become, is_ssh = self._connection.become, self._connection.transport == "ssh"
        # A terminal would also echo the input, with any secret in it.
        options = ("ssh_args", "ssh_common_args", "ssh_extra_args") if is_ssh else ()
        if any(_FORCES_TERMINAL.search(self._connection.get_option(name) or "") for name in options):
            return False
        # su reads its password from a terminal, and the local connection gives any prompt one.
        return not become or (become.name == "sudo" and (is_ssh or not become.get_option("become_pass")))

    def run_piped(self, command: str, stdin: bytes) -> Data:
        # exec spares a fork, and the `sleep 0` that Ansible appends for the sake of terminals.
        prefix = self._compute_environment_string() or "exec"
        return dict(self._low_level_execute_command(f"{prefix} {command}", in_data=stdin))

    def run_with_staged_input(self, command: str, stdin: bytes) -> Data:
        folder = self._make_tmp_path()
        try:
            staged = self._connection._shell.join_path(folder, "input")
            self._transfer_data(staged, stdin)
            self._fixup_perms2([folder, staged], execute=True)
            environment = self._compute_environment_string()
            return dict(self._low_level_execute_command(f"{environment} {command} <{quote(staged)}"))
        finally:
            self._remove_tmp_path(folder)
