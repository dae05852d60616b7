"""The base of every action plugin: it carries a task to the Go binary, in one SSH session."""

from __future__ import annotations

import datetime
import json
import platform
import subprocess
from collections.abc import Mapping
from shlex import quote
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.unsafe_proxy import wrap_var
from ansible.vars.clean import remove_internal_keys

from . import binaries, launcher, spool

Data = dict[str, Any]


def is_omit(value: Any) -> bool:
    """Before 2.19, `omit` is a text that Ansible takes out only of a task's own arguments."""
    return isinstance(value, str) and value.startswith("__omit_place_")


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


class BinaryAction(ActionBase):
    """Runs `module` on the task's arguments. A subclass overrides `perform` to add to them, or to call more."""

    module: str
    task_vars: Data
    _relay_environment = ""

    def run(self, tmp: None = None, task_vars: Data | None = None) -> Data:
        self._supports_async = True  # ActionBase.__init__ resets a class attribute before 2.16
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        try:
            result = self.perform(plain(self._task.args))
        except binaries.BuildError as error:
            raise AnsibleActionFail(str(error)) from None
        remove_internal_keys(result)
        # Text from a target must never be taken for a template.
        return dict(wrap_var(result))

    def perform(self, args: Data) -> Data:
        return self.call_async(args) if self._task.async_val else self.call(args)

    def call(self, args: Data, module: str | None = None) -> Data:
        """Run a module on the task's host, and return its result."""
        return self._parse(self._launch(self._encode(args), module or self.module, "-"))

    def call_on_controller(self, args: Data, module: str | None = None) -> Data:
        """Run a module that only computes, with no connection. A controller that cannot run it uses the host."""
        native = [name for name, machines in binaries.ARCHITECTURES.items() if platform.machine() in machines]
        if platform.system() != "Linux" or not native:
            return self.call(args, module)
        binaries.digests()
        command = [str(binaries.path(native[0])), module or self.module, "-"]
        done = subprocess.run(command, input=self._encode(args), capture_output=True, check=False)
        return self._parse({"rc": done.returncode, "stdout": done.stdout.decode(), "stderr": done.stderr.decode()})

    def call_async(self, args: Data) -> Data:
        """Ansible's async wrapper runs only a module file, so it gets a relay to the cached binary."""
        self._launch(b"{}", "--version")
        self._relay_environment = " KEELSON_LAUNCH=" + quote(launcher.run_script(self._cache_dir(), self.module, "-"))
        started: Data = self._execute_module(
            "keelson.kube.__relay", module_args=args, task_vars=self.task_vars, wrap_async=True
        )
        return started

    def _compute_environment_string(self, raw_environment_out: Data | None = None) -> str:
        return str(super()._compute_environment_string(raw_environment_out)) + self._relay_environment

    def _encode(self, args: Data) -> bytes:
        modes = {"_ansible_check_mode": bool(self._task.check_mode), "_ansible_diff": bool(self._task.diff)}
        return json.dumps({**modes, **args}).encode()

    def _parse(self, done: Data) -> Data:
        # A login banner or a password prompt may come first. The module's own output is one line.
        for line in reversed(done["stdout"].split("\n")):
            if line.startswith("{") and line.rstrip().endswith("}"):
                return dict(json.loads(line))
        reason = (done["stderr"] or done["stdout"]).strip()[-2000:]
        return {"failed": True, "msg": f"The keelson binary gave no result, and exited with {done['rc']}: {reason}"}

    def _cache_dir(self) -> str:
        variables = self.task_vars
        if self._task.delegate_to:
            variables = variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to, variables)
        setting = variables.get("keelson_cache_dir")
        folder = str(self._templar.template(setting)) if setting else "~/.ansible"
        if not f"{folder}/".startswith(("/", "~/")):
            raise AnsibleActionFail(wrap_var(f"keelson_cache_dir is {folder}: give a path that begins with / or ~/."))
        return folder

    def _launch(self, stdin: bytes, *words: str) -> Data:
        script = launcher.run_script(self._cache_dir(), *words)
        done = self._shell(script, stdin)
        what, detail = launcher.signal(done["stdout"])
        if what == "miss":
            packed = spool.once("gzip", detail, make=lambda: binaries.pack(detail))
            installed = self._shell(launcher.install_script(self._cache_dir(), packed), packed)
            what, detail = launcher.signal(installed["stdout"])
            if not what:
                done = self._shell(script, stdin)
                what, detail = launcher.signal(done["stdout"])
        if what:
            raise AnsibleActionFail(wrap_var(launcher.PROBLEMS[what].format(detail)))
        return done

    def _shell(self, script: str, stdin: bytes) -> Data:
        environment, shell = self._compute_environment_string(), f"/bin/sh -c {quote(script)}"
        needs_tty = ("needs tty", self._task.delegate_to or self.task_vars["inventory_hostname"])
        if self._can_pipe() and not spool.get(*needs_tty):
            # exec spares a fork, and the `sleep 0` that Ansible appends for the sake of terminals.
            done: Data = self._low_level_execute_command(f"{environment or 'exec'} {shell}", in_data=stdin)
            if done["rc"] == 0 or "must have a tty" not in done["stderr"]:
                return done
            spool.put(*needs_tty, value=True)  # sudo refused before it ran anything
        return self._shell_with_staged_input(f"{environment} {shell}", stdin)

    def _can_pipe(self) -> bool:
        become = self._connection.become
        if not become:
            return bool(self._connection.has_pipelining)
        # su reads its password from a terminal, and the local connection gives any prompt one.
        keeps_stdin = become.name == "sudo" and (self._connection.transport == "ssh" or not become.expect_prompt())
        return bool(self._connection.has_pipelining and keeps_stdin)

    def _shell_with_staged_input(self, command: str, stdin: bytes) -> Data:
        folder = self._make_tmp_path()
        try:
            staged = self._connection._shell.join_path(folder, "input")
            self._transfer_data(staged, stdin)
            self._fixup_perms2([folder, staged], execute=True)
            done: Data = self._low_level_execute_command(f"{command} <{quote(staged)}")
            return done
        finally:
            self._remove_tmp_path(folder)
