from __future__ import annotations

from ..plugin_utils import spool
from ..plugin_utils.action import Data
from ..plugin_utils.inventory import InventoryAction


class ActionModule(InventoryAction):
    module = "endpoint_facts"

    def perform(self, args: Data) -> Data:
        if "hosts" in args:
            return (self.call_async if self._task.async_val else self.call_on_controller)({"host": self.host, **args})
        host = args.get("host") or self.host
        hosts = {name: self.shared_inputs(name) for name in self.groups.hosts("etcd", "control_plane")}
        if host not in hosts:
            hosts[host] = self.endpoint_inputs(host)
        return self.compute({**args, "host": host}, hosts)

    def shared_inputs(self, host: str) -> Data:
        """Return the inputs of a member or a control-plane host, which every host needs."""
        return self.endpoint_inputs(host)

    def compute(self, args: Data, hosts: Data) -> Data:
        """Run the rules, asking the task's own host for its address if they turn out to need that."""
        groups = {part: self.groups.hosts(part) for part in ("etcd", "control_plane", "cluster")}
        args = {"groups": groups, "legacy_group_names": self.groups.has_legacy_names, **args, "hosts": hosts}
        result = self.call_on_controller(args)
        if result.get("unaddressed") == self.target:
            answer = self.call({"step": "route"})
            if answer.get("failed"):
                return answer
            spool.put("route", self.play_id, self.target, value=answer["route"])
            hosts[self.target]["route"] = answer["route"]
            result = self.call_on_controller(args)
        # A task with async must end in a job on the host.
        return self.call_async(args) if self._task.async_val else result
