from __future__ import annotations

from ..plugin_utils import endpoint_inputs
from ..plugin_utils.ansible_internals import Data
from ..plugin_utils.binary_action import BinaryAction
from ..plugin_utils.host_variables import Inventory


class ActionModule(BinaryAction):
    """Fills in the module's arguments from the inventory, unless the task gives them."""

    module = "endpoint_facts"

    def carry(self, args: Data) -> Data:
        args["host"] = args.get("host") or self.host
        if "hosts" not in args:
            args = self._with_inventory(args)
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
