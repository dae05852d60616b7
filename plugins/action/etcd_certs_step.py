"""The steps of the etcd_certs role. Not for use outside it.

Each step carries what the last one left in the spool to the binary. Settings are read from the variables
of the host that they are for, also when that host is outside the play.
"""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import spool
from ..plugin_utils.action import Data
from ..plugin_utils.inventory import InventoryAction

# Module arguments, each from the variable of that name with the role's prefix.
_DIRECTORY = ("dir", "owner", "group", "mode", "dir_mode")
_POLICY = ("key_type", "key_size", "days", "ca_days", "renew_days", "warn_days", "create_ca", "prune")


class ActionModule(InventoryAction):
    module = "etcd_certs"

    def carry(self, args: Data) -> Data:
        self._goal = args.get("goal", "steady")
        self._variables = {self.host: self.task_vars}
        return getattr(self, "_step_" + args["step"])()

    def _setting(self, host: str, name: str) -> Any:
        if host not in self._variables:
            self._variables = {self.host: self.task_vars, host: self.variables_of(host)}
        value = self.role_setting(host, self._variables[host], "etcd_certs_" + name)
        return None if value == "" else value

    def _settings(self, host: str, *names: str) -> Data:
        return {name: self._setting(host, name) for name in names}

    def _own_ca(self, host: str) -> Data:
        prefix = "" if self._goal in ("steady", "report") else "new_"
        return {name: self._setting(host, prefix + name) for name in ("ca_file", "ca_key_file")}

    def _send(self, step: str, message: Data, **settings: Any) -> Data:
        """Run a step in the target's directory."""
        directory = spool.get("etcd host", self.target)["directory"]
        return self.call({**directory, **settings, "step": step, "message": {"host": self.target, **message}})

    def _is_client(self, host: str, control_plane: list[str]) -> bool:
        known = spool.get("etcd client", self.play_id, host)
        if known is None:
            known = host in control_plane or boolean(self._setting(host, "client") or False)
            spool.put("etcd client", self.play_id, host, value=known)
        return bool(known)

    def _step_inspect(self) -> Data:
        host, in_batch = self.target, not self._task.delegate_to
        spool.put("etcd host", host, value=None)
        is_member = host in self.groups.hosts("etcd")
        control_plane = self.groups.hosts("control_plane")
        is_client = host in self.groups.hosts("control_plane", "cluster") and self._is_client(host, control_plane)
        if not is_member and not is_client:
            return {"changed": False}
        directory = {**self._settings(host, *_DIRECTORY), **(self._own_ca(host) if is_member else {})}
        message: Data = {"seal": self._goal != "report"}
        rotating = self._goal not in ("steady", "report")
        if rotating or host in control_plane:
            message["manifest"] = self._setting(host, "apiserver_manifest")
        if rotating:
            message["command"] = self._setting(host, "client_restart_command")
        # Forcing follows the play, so that --limit narrows it and serial does not repeat it.
        force = self._setting(host, "force") if in_batch and self._goal == "steady" else None
        try:
            if is_member:
                self.endpoint_inputs(host)  # gathers any facts that they need, while this host is the target
            result = self.call({**directory, "force": force, "step": "inspect", "message": message})
        except (AnsibleConnectionFailure, AnsibleActionFail) as error:
            if in_batch:
                raise
            result = {"failed": True, "msg": error.message}
        if not result.get("failed"):
            spool.put("etcd host", host, value={"directory": directory, "inspection": result.pop("reply")})
        elif not in_batch:  # the plan decides whether the run can do without it
            return {"changed": False, "warnings": [f"{host} could not be inspected: {result['msg']}"]}
        return {key: value for key, value in result.items() if key != "reply"}

    def _consult(self, step: str, inspected: list[str]) -> Data:
        """Give the controller's binary the inventory and the inspections. Policy comes from the first member."""
        members, control_plane = self.groups.hosts("etcd"), self.groups.hosts("control_plane")
        cluster = self.groups.hosts("control_plane", "cluster")
        records = {host: spool.get("etcd host", host) for host in [*members, *inspected]}
        message = {
            "goal": self._goal,
            "groups": {"etcd": members, "control_plane": control_plane, "cluster": cluster},
            "clients": [host for host in cluster if self._is_client(host, control_plane)],
            "inspections": {host: record["inspection"] for host, record in records.items() if record},
        }
        first = members[0] if members else self.host
        names = [self._setting(first, name) or [] for name in ("alt_names", "alt_ips")]
        own_cas = [record["directory"] for record in records.values() if record and record["directory"].get("ca_file")]
        return self.call_on_controller(
            self.module,
            {
                **self._settings(first, *_POLICY),
                "ca_file": own_cas[0]["ca_file"] if own_cas else None,
                "alt_names": [
                    name for given in names for name in (given.split(",") if isinstance(given, str) else given)
                ],
                "hosts": {host: self.endpoint_inputs(host) for host in members},
                "step": step,
                "message": message,
            }
        )

    def _step_report(self) -> Data:
        result = self._consult("report", self.task_vars["ansible_play_batch"])
        return {**result.pop("reply", {}), **result}

    def _step_plan(self) -> Data:
        batch = [str(host) for host in self.task_vars["ansible_play_batch"]]
        later = [str(host) for host in self._task.args.get("also", [])]
        result = self._consult("plan", batch + later)
        reply = result.pop("reply", None) or {}
        # With serial, a first install must see the hosts of later batches before it makes a CA.
        uninspected = reply.get("uninspected", [])
        if uninspected and not later and set(uninspected) <= set(self.task_vars["ansible_play_hosts"]) - set(batch):
            return {"changed": False, "uninspected": uninspected}
        if result.get("failed"):
            return result
        for host, outcome in reply["outcomes"].items():
            spool.put("etcd outcome", host, value=outcome)
        job = reply.get("job")
        spool.put("etcd job", value=job)
        spool.put("etcd collections", value=reply["collect"])
        outside = [host for host in self.groups.hosts("etcd") if host not in batch]
        return {
            **result,
            "issuer": job["plan"]["issuer"] if job else "",
            "collect_from": list(reply["collect"]),
            "install_outside": [host for host in outside if host in reply["summary"]["changed_hosts"]],
            "summary": reply["summary"],
            "rotation": reply.get("rotation", {}),
        }

    def _step_collect(self) -> Data:
        result = self._send("collect", {"collect": spool.get("etcd collections")[self.target]})
        spool.put("etcd parcel", self.target, value=result.pop("reply", None))
        return result

    def _step_issue(self) -> Data:
        parcels = [spool.get("etcd parcel", host) for host in spool.get("etcd collections")]
        result = self._send("issue", {"job": spool.get("etcd job"), "parcels": parcels})
        for host, delivery in (result.pop("reply", None) or {}).items():
            spool.put("etcd outcome", host, value={**spool.get("etcd outcome", host), **delivery})
        return result

    def _step_install(self) -> Data:
        result = self._install()
        # Not in the role's Jinja, where the first filter costs each host's fork half as much again.
        earlier = self.evaluate(self.host, self.task_vars, "etcd_secret_changed")
        return {**result, "ever_changed": result.get("secret_changed") or earlier or False}

    def _install(self) -> Data:
        if not spool.get("etcd host", self.target):
            return {"changed": False, "secret_changed": False, "serial": ""}
        outcome: Data = spool.get("etcd outcome", self.target)
        if "bundle" in outcome:
            result = self._send("install", {"bundle": outcome.pop("bundle")})
            if result.get("failed"):
                return result
        # With serial, a member is brought up to date before its own batch, and must still learn that it changed.
        if spool.get("etcd secret changed", self.play_id, self.target):
            outcome["secret_changed"] = True
        pending = bool(self._task.delegate_to and outcome["secret_changed"])
        spool.put("etcd secret changed", self.play_id, self.target, value=pending)
        return outcome

    def _step_health(self) -> Data:
        rotation = self._task.args["rotation"]
        result = self._send("health", {"urls": dict(rotation["urls"]), "resumed": bool(rotation["resumed"])})
        return {"order": result.pop("reply", None), **result}

    def _step_restart_member(self) -> Data:
        command = self._setting(self.target, "restart_command") or ""
        return self._restart({"command": command, "urls": dict(self._task.args["rotation"]["urls"])})

    def _step_restart_client(self) -> Data:
        record = spool.get("etcd host", self.target)
        is_client = spool.get("etcd client", self.play_id, self.target)
        command = self._setting(self.target, "client_restart_command")
        if not record or not command or not (is_client or record["inspection"].get("has_apiserver")):
            return {"changed": False}
        return self._restart({"command": command})

    def _restart(self, message: Data) -> Data:
        return {**self._send("restart", message, **self._settings(self.target, "restart_timeout")), "changed": True}
