"""The postman of every role. It is not for use outside them.

It hands an operation what its Go declaration asks for, and files the messages that come back, without reading them.
The package comment of internal/engine/operation describes the protocol.
"""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError

from ..plugin_utils import binaries, endpoint_inputs, spool
from ..plugin_utils.ansible_internals import RUN_FOLDER, Data
from ..plugin_utils.binary_action import BinaryAction, controller_architecture, failure
from ..plugin_utils.fact_use import may_use_facts
from ..plugin_utils.groups import group_variables
from ..plugin_utils.host_variables import Inventory
from ..plugin_utils.look_ahead import LookAhead
from ..plugin_utils.mailbox import Mailbox
from ..plugin_utils.unknown_variables import warnings_of_unknown

# Ansible imports this file before it forks, so no task has to read these again.
OPERATIONS = binaries.declarations()["operations"]
# These roles have no operation that begins them.
ROLES_OWN_TASK = ("endpoint_facts.publish_all", "node_bootstrap.migrate")
# A step of a job, whose order names its operation.
STEP = "runner.step"
ROUND = "runner.presentRound"


class ActionModule(BinaryAction):
    prefers_gzip = True  # a role goes to many hosts, which repays packing the binary anew

    def perform(self, args: Data) -> Data:
        result = super().perform(args)
        # This has Ansible print a list a line at a time, as it does for debug.
        return {**result, "_ansible_verbose_always": True} if args.get("name") == "runner.fail" else result

    def carry(self, args: Data) -> Data:
        name = args.pop("name", None)
        self.inventory = Inventory(self)
        self.mailbox = Mailbox(self.play_id(), self.role_id())
        self.look_ahead = LookAhead()
        self.riders: dict[str, Data] = {}
        if name == STEP:
            return self._take_step(args.get("step") or self._step_of(self.host))
        if "ahead" in args:
            with contextlib.suppress(AnsibleError):  # the role says what is wrong when its turn comes
                self._queue_ahead(name, args["ahead"])
            return {"changed": False}
        if args.pop("shares_session", False):
            self.riders = self.look_ahead.take_calls(self.target)
        operation = OPERATIONS.get(name)
        if not operation:
            raise failure(f"keelson.kube has no operation named {name}.")
        self._check_order(operation)
        if name == "endpoint_facts.publish_all" and self.facts_host != self.host:
            raise failure(
                f"With delegate_facts this role would give {self.facts_host} the endpoints of {self.host}. "
                "Delegate the module keelson.kube.endpoint_facts instead, or put that host in the play."
            )
        if (answer := self._answer(name)) is not None:
            if self.riders:
                with contextlib.suppress(AnsibleError):  # this role has no need of the host
                    self._call_with_riders()
            return answer

        self._share_implied_groups(operation)
        reply = self._file(self._deliver(name, name, {"given": args}, handles_loss=operation["handles_loss"]))
        if operation["order"] == "begins":
            reply = self._with_found_ahead(name, reply)
            reply["warnings"] = reply.get("warnings", []) + self._unloaded_connection_settings()
        if operation["order"] == "begins" or name in ROLES_OWN_TASK:
            unknown = warnings_of_unknown(name.partition(".")[0], self.inventory.host(self.target))
            reply["warnings"] = reply.get("warnings", []) + unknown
        return reply

    def _queue_ahead(self, begin: str, inspection: str) -> None:
        """Begin a role, only to make each host's call of its inspection, which for a job is its first round's step."""
        begun, calls = self.carry({"name": begin}), {}
        self.may_ask_target = False  # the task is connected to the first host alone
        for host in [] if begun.get("failed") else self.inventory.hosts("batch"):
            self.target, step = host, self._step_of(host)
            order = self.mailbox.one("runner.order", step)
            name, sent = (order["operation"], {"step": step, "order": order}) if order else (inspection, {"given": {}})
            if order or inspection != STEP:
                args = {**self._envelope(sent), "place": "host", "fields": self._fetch_all(name)}
                calls[host] = {"module": f"private.{inspection}", "args": args}
        self.look_ahead.queue(begin, calls)

    def _with_found_ahead(self, begin: str, reply: Data) -> Data:
        """File what a role found by looking ahead, if that stands, and then spare it the task that inspects."""
        found = [self._file(one) for one in self.look_ahead.take_replies(begin, self.inventory.hosts("batch"))]
        if not found:
            return reply
        self.mailbox.file(ROUND, "", None)
        warnings = [warning for one in (reply, *found) for warning in one.get("warnings", [])]
        return {**reply, "is_inspected": True, "title": "", "warnings": warnings}

    def _call_with_riders(self, *own: Data) -> Data:
        """Run the task's own call, if it has one, in one session with those that look ahead."""
        answer = self.call_on_host("private.several", {"calls": [*own, *self.riders.values()]})
        if answer.get("failed"):
            return answer
        self.look_ahead.keep(self.target, dict(zip(self.riders, answer["replies"][len(own) :])))
        return dict(answer["replies"][0])

    def _step_of(self, host: str) -> str:
        """Name a host's step in a round in which the hosts work together."""
        return f"{self.mailbox.one(ROUND, '')} {host}"

    def _take_step(self, step: str) -> Data:
        """A host has no order in a round that has no step for it, nor after a failure."""
        order = self.mailbox.one("runner.order", step)
        if order is None:
            return {"changed": False}
        name = order["operation"]
        self._share_implied_groups(OPERATIONS[name])
        sent = {"step": step, "order": order, "loss": order["loss"], "answer": self._answer(name)}
        try:
            reply = self._deliver(STEP, name, {key: value for key, value in sent.items() if value})
        except AnsibleError as error:  # such as a wrong password for sudo
            reply = {"failed": True, "msg": error.message}
        if reply.get("failed"):  # the binary fails no step, so it has died, or never ran
            reply = self._deliver(STEP, name, {"step": step, "order": order, "answer": reply})
        return self._file(reply)

    def _answer(self, name: str) -> Data | None:
        """Return the result of an operation that is not to run for this host."""
        answer = self.mailbox.one(f"answer to {name}", self.target)
        if answer is None and any(self.mailbox.one(topic, self.target) is None for topic in OPERATIONS[name]["needs"]):
            return {"changed": False}
        return answer and dict(answer)

    def _file(self, reply: Data) -> Data:
        """File what a reply has for later tasks, and return the rest as this task's result."""
        for message in reply.pop("mail", []):
            self.mailbox.file(message["topic"], message["host"], message["body"])
        if route := reply.pop("route", None):
            endpoint_inputs.remember_route(self.inventory, route)
        if facts := reply.pop("publish", None):
            endpoint_inputs.publish(self.inventory, facts)
        result = reply.pop("result", None) or {}
        return {**reply, **result}

    def _moves_in_step(self) -> bool:
        return not self.strategy().endswith(("free", "host_pinned"))

    def _check_order(self, operation: Data) -> None:
        if operation["order"] == "begins":
            if not self._moves_in_step():
                raise failure(
                    f"This role needs its hosts to move in step, which the strategy {self.strategy()} prevents, "
                    "so nothing was changed. Put `strategy: linear` on the play."
                )
            self.mailbox.begin()
        elif operation["order"] == "follows" and not self.mailbox.has_begun():
            raise failure(
                "The role's first task was skipped, as happens when a `when` is false for the play's first host. "
                "Give the role a play of its own, or use include_role."
            )

    def _share_implied_groups(self, operation: Data) -> None:
        """Finding them costs more than reading a host's variables, so a role's first task does it for the rest."""
        if operation["order"] == "begins":
            self.mailbox.file("implied groups", "", self.inventory.implied_groups)
        elif operation["order"] == "follows":
            self.inventory.implied_groups = self.mailbox.one("implied groups", "")

    def _deliver(self, module: str, name: str, sent: Data, *, handles_loss: bool = True) -> Data:
        module, operation = f"private.{module}", OPERATIONS[name]
        envelope = self._envelope(sent)
        on_controller = {"place": "controller" if controller_architecture() else "host"}
        try:
            if "answer" not in sent:
                envelope["fields"] = self._fetch_all(name)
            if operation["place"] == "controller" or "answer" in sent or "loss" in sent:
                reply = self.call_on_controller(module, {**envelope, **on_controller})
                if not reply.get("needs_host"):
                    return reply
            if self.riders:
                return self._call_with_riders(
                    {"module": module, "args": self.with_modes({**envelope, "place": "host"})}
                )
            self.look_ahead.spoil()
            self.needs_full_binary = bool(self.mailbox.one("full binary", self.target))
            return self.call_on_host(module, {**envelope, "place": "host"})
        except (AnsibleConnectionFailure, AnsibleActionFail) as error:
            if not (handles_loss and controller_architecture()):
                raise
            return self.call_on_controller(module, {**envelope, **on_controller, "loss": error.message.strip()})

    def _envelope(self, sent: Data) -> Data:
        return {"host": self.target, "controller": self._controller(), "fields": {}, **sent}

    def _fetch_all(self, name: str) -> Data:
        """The first host to evaluate our defaults files them, which spares Jinja to each that inherits the same."""
        topic, fields = f"defaults of {name}", OPERATIONS[name]["fields"]
        is_shared = any("values" in field for field in fields) and not any("has_secret" in field for field in fields)
        earlier = self.mailbox.one(topic, "") if is_shared else None
        if earlier:
            self.inventory.defaults.values.update(earlier)
        fetched = {field["name"]: self._fetch(field) for field in fields}
        if is_shared and earlier is None:
            self.mailbox.file(topic, "", self.inventory.defaults.values)
        return fetched

    def _fetch(self, field: Data) -> Any:
        source = field["from"]
        if source == "inventory":
            return self.inventory.describe()
        if source == "rest of inventory":
            return self.inventory.describe_rest()
        if source == "mail":
            return self.mailbox.one(field["topic"], self.target)
        if source == "all mail":
            return self.mailbox.all(field["topic"])
        hosts = self.inventory.hosts(*field["of"])
        if source == "endpoints":
            return {host: self._endpoint_inputs(host) for host in hosts}
        if source == "known endpoints":  # hosts that do not move in step may have yet to set their variables
            return endpoint_inputs.read_without_asking(self.inventory, hosts if self._moves_in_step() else [])
        if source == "facts used":
            names = [name for read in OPERATIONS[field["by"]]["fields"] for name in read.get("values", [])]
            return any(may_use_facts(self.inventory.host(host), names) for host in hosts)
        if source == "known variables":
            return {host: self.inventory.host(host).read_known(field["values"], field["presences"]) for host in hosts}
        return {host: self.inventory.host(host).read(field["values"], field["presences"]) for host in hosts}

    def _endpoint_inputs(self, host: str) -> Data:
        """A host's own task reads its inputs afresh, and spares the other hosts' tasks the work."""
        if host != self.target:
            shared = self.mailbox.one("endpoint inputs", host) or endpoint_inputs.read(self.inventory, host)
            return {**shared, "route": spool.get("route", self.play_id(), host) or shared["route"]}
        inputs = endpoint_inputs.read(self.inventory, host)
        self.mailbox.file("endpoint inputs", host, inputs)
        return inputs

    def _controller(self) -> Data:
        """Return what the Go type operation.Controller holds. This is a fork of ansible-playbook's process."""
        user, machine = os.environ.get("USER") or f"user {os.getuid()}", socket.gethostname()
        return {"run": spool.digest(machine, RUN_FOLDER)[:12], "user": user, "machine": machine, "pid": os.getppid()}

    def _unloaded_connection_settings(self) -> list[str]:
        """A role reads the implied groups' variables by itself, but cannot make Ansible connect with them."""
        groups = sorted({group for groups in self.inventory.implied_groups.values() for group in groups})
        return [
            f"The group {group} sets {name}, and Ansible has not loaded that group for every host of the cluster. "
            "Put `import_playbook: keelson.kube.groups` before this play."
            for group in groups
            for name in group_variables(self.inventory.variables, group)
            if name.startswith("ansible_") or name == "keelson_cache_dir"
        ]
