"""The base of every action plugin: it carries a task to the Go binary, in one SSH session."""

from __future__ import annotations

import datetime
import json
import os
import platform
import subprocess
from collections.abc import Mapping
from shlex import quote
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

from . import binaries, launcher, spool
from .ansible_internals import Action, Data, untrusted

# Ansible acts on these in an action's result, so a host must not be able to send them.
_RESERVED = ("_ansible_", "add_host", "add_group", "discovered_interpreter_", "ansible_discovered_interpreter_")
# Ansible imports this file before it forks, so no task has to read these again.
_IN_SMALL = binaries.declarations()["small_binary"]


def plain(value: Any) -> Any:
    """Return Ansible's data as JSON's, with vaulted text opened and `omit` left out of lists."""
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [item for item in map(plain, value) if not is_omit(item)]
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.decode() if isinstance(value, bytes) else str(value)


def is_omit(value: Any) -> bool:
    """Before 2.19, `omit` is a text that Ansible takes out only of a task's own arguments."""
    return isinstance(value, str) and value.startswith("__omit_place_")


def without_reserved(result: Data) -> Data:
    kept = {key: value for key, value in result.items() if not key.startswith(_RESERVED)}
    if "ansible_facts" in kept:
        kept["ansible_facts"] = without_reserved(kept["ansible_facts"])
    return kept


def failure(message: str) -> Exception:
    return AnsibleActionFail(untrusted(message))


def controller_architecture() -> str | None:
    """Return which binary this machine can run, if any."""
    found = [name for name, machines in binaries.ARCHITECTURES.items() if platform.machine() in machines]
    if not found or platform.system() != "Linux":
        return None
    binaries.digests()  # an install from git builds them now
    return found[0] if os.access(binaries.path(found[0]), os.X_OK) else None  # it may lie on a noexec mount


def _answer_in(output: str) -> Data | None:
    """The binary's answer is one line. With a terminal, its standard error is mixed in."""
    lines = [line for line in output.split("\n") if line.startswith("{") and line.rstrip().endswith("}")]
    return dict(json.loads(lines[0])) if lines else None


def _no_answer(status: int, output: str) -> Data:
    reason = output.strip()[-2000:]
    return {"failed": True, "msg": f"The keelson binary gave no result, and exited with {status}: {reason}"}


class BinaryAction(Action):
    """Runs `module` on the task's arguments. A subclass overrides `carry` to add to them, or to call more."""

    module: str
    needs_full_binary = False
    prefers_gzip = False

    def perform(self, args: Data) -> Data:
        try:
            return without_reserved(self.carry(plain(args)))
        except binaries.BuildError as error:
            raise failure(str(error)) from None

    def carry(self, args: Data) -> Data:
        return self.start_on_host(self.module, args) if self.is_async else self.call_on_host(self.module, args)

    def call_on_host(self, module: str, args: Data) -> Data:
        """Run a module on the task's host. The binary is sent first if the host lacks it, or has a damaged one."""
        cache_dir, stdin = self._cache_dir(), self._encode(args)
        small = self._small_will_do(module)
        done = self._shell(launcher.run(cache_dir, module, small=small), stdin)
        what, detail = launcher.signal(done["stdout"])
        if what == "run":
            if answer := _answer_in(detail):
                return answer
            what, detail = launcher.signal(self._shell(launcher.verify(cache_dir, small=small), b"\n")["stdout"])
        if what == "miss":
            name = binaries.as_gzip(detail) if self.prefers_gzip else detail
            packed = spool.once("packed", name, *binaries.digests().values(), make=lambda: binaries.pack(name))
            done = self._shell(launcher.install_and_run(cache_dir, module, name, packed), packed + stdin)
            what, detail = launcher.signal(done["stdout"])
        if done["rc"] == 126 and "Permission denied" in done["stderr"] + done["stdout"]:
            what, detail = "noexec", cache_dir  # BusyBox's test does not see the mount's options
        if what in launcher.PROBLEMS:
            raise failure(launcher.PROBLEMS[what].format(detail))
        return _answer_in(detail) or _no_answer(done["rc"], done["stderr"] or done["stdout"])

    def call_on_controller(self, module: str, args: Data) -> Data:
        """Run a module that only computes, with no connection. A controller that cannot run it uses the host."""
        architecture = controller_architecture()
        if not architecture:
            return self.call_on_host(module, args)
        command = [str(binaries.path(architecture)), module, "-"]
        done = subprocess.run(command, input=self._encode(args), capture_output=True, check=False)
        return _answer_in(done.stdout.decode()) or _no_answer(done.returncode, done.stderr.decode())

    def start_on_host(self, module: str, args: Data) -> Data:
        """Ansible's async wrapper runs only a module file, so it gets a relay to the cached binary."""
        self.call_on_host(module, {"unknown": None})  # is refused, but puts the binary in place
        launch = quote(launcher.run(self._cache_dir(), module, small=self._small_will_do(module)))
        return self.start_module("keelson.kube.__relay", args, f"KEELSON_LAUNCH={launch}")

    def _small_will_do(self, module: str) -> bool:
        """A playbook that is going to need the full binary says so, and its hosts are not sent both."""
        return module in _IN_SMALL and not (self.needs_full_binary or "__keelson_full_binary" in self.task_vars)

    def with_modes(self, args: Data) -> Data:
        return {"_ansible_check_mode": bool(self.is_check), "_ansible_diff": bool(self.wants_diff), **args}

    def _encode(self, args: Data) -> bytes:
        return json.dumps(self.with_modes(args)).encode()

    def _cache_dir(self) -> str:
        variables = self.task_vars.get("ansible_delegated_vars", {}).get(self.target, self.task_vars)
        setting = variables.get("keelson_cache_dir")
        folder = str(self.template(setting)) if setting else "~/.ansible"
        if not f"{folder}/".startswith(("/", "~/")):
            raise failure(f"keelson_cache_dir is {folder}: give a path that begins with / or ~/.")
        return folder

    def _shell(self, command: str, stdin: bytes) -> Data:
        if self.can_pipe() and not spool.get("needs tty", self.target):
            try:
                done = self.run_piped(command, stdin)
                wants_terminal = done["rc"] != 0 and "must have a tty" in done["stderr"]
                if not wants_terminal and launcher.signal(done["stdout"])[0] != "terminal":
                    return done
            except AnsibleError as error:
                # On a busy controller, Ansible can miss that sudo has refused, and give up on it a second later.
                if "(1s) waiting for privilege escalation" not in error.message:
                    raise
            spool.put("needs tty", self.target, value=True)  # the binary has not run
        return self.run_with_staged_input(command, stdin)
