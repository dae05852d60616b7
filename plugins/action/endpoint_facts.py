from __future__ import annotations

from ..plugin_utils import endpoint_inputs
from ..plugin_utils.ansible_internals import Data
from ..plugin_utils.binary_action import BinaryAction
from ..plugin_utils.host_variables import Inventory


def _of_variables(message: str, hosts: Data) -> str:
    """The user wrote variables, and not the argument that carries them."""
    for host in hosts:
        for path in (f"hosts.{host}.variables.", f"hosts.{host}.own."):
            if f"argument {path}" in message:
                return f"{host}: " + message.replace("argument ", "variable ", 1).replace(path, "")
    return message


class ActionModule(BinaryAction):
    """Fills in the module's arguments from the inventory, unless the task gives them."""

    module = "endpoint_facts"

    def carry(self, args: Data) -> Data:
        args["host"] = args.get("host") or self.facts_host
        if "hosts" in args:
            return self._compute(args)
        args = self._with_inventory(args)
        result = self._compute(args)
        return {**result, "msg": _of_variables(result["msg"], args["hosts"])} if "msg" in result else result

    def _compute(self, args: Data) -> Data:
        # A task with async must end in a job on the host.
        return (self.start_on_host if self.is_async else self.call_on_controller)(self.module, args)

    def _with_inventory(self, args: Data) -> Data:
        inventory = Inventory(self)
        described = inventory.describe()
        groups = {part: described[part] for part in ("etcd", "control_plane", "cluster")}
        names = dict.fromkeys([*groups["etcd"], *groups["control_plane"], args["host"]])
        hosts = {name: endpoint_inputs.read(inventory, name) for name in names}
        args = {"groups": groups, "legacy_group_names": described["legacy_names"], **args, "hosts": hosts}
        if self.call_on_controller(self.module, args).get("unaddressed") == self.target:
            route = self.call_on_host("private.endpoint_facts.route", {"host": self.target}).get("route", {})
            endpoint_inputs.remember_route(inventory, route)
            hosts[self.target]["route"] = route
        return args
