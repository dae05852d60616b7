"""The steps of the kubeadm_join role. Not for use outside it.

They hand each other sealing keys and sealed credentials through the spool, so no result holds either.
"""

from __future__ import annotations

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure

from ..plugin_utils import spool
from ..plugin_utils.action import Data
from ..plugin_utils.inventory import InventoryAction


class ActionModule(InventoryAction):
    module = "kubeadm_join"

    def perform(self, args: Data) -> Data:
        if self._task.check_mode and args["step"] != "inspect":
            return {"skipped": True}
        steps = {"inspect": self._inspect, "grant": self._grant, "join": self._join, "revoke": self._revoke}
        servers = args["api_servers"] or self._api_servers(args["bind_port"])
        return steps[args["step"]]({**args, "api_servers": servers})

    def _inspect(self, args: Data) -> Data:
        control_plane = self.host in self.groups.hosts("control_plane")
        external_ca = args.pop("external_ca")
        needs = {"needs_token": not args.pop("token"), "needs_key": control_plane and not external_ca}
        result = self.call({**args, "control_plane": control_plane})
        seal_key = result.pop("seal_key", None)
        spool.put("join recipient", self.host, value=seal_key and {"host": self.host, "seal_key": seal_key, **needs})
        pending = not result.get("failed") and result["state"] != "joined"
        return {**result, **self._summary(joined=pending and bool(self._task.check_mode)), "pending": pending}

    def _grant(self, args: Data) -> Data:
        """Runs for each control-plane host in turn, until one has granted. The hosts that join report a failure."""
        if self.task_vars["ansible_loop"]["first"]:
            spool.put("join grant", value={"refusals": []})
        grant = spool.get("join grant")
        if "cluster_info" in grant:
            return {"skipped": True}
        recipients = (spool.get("join recipient", host) for host in self.task_vars["ansible_play_batch"])
        result = self._ask_control_plane({**args, "recipients": list(filter(None, recipients))})
        if result.get("failed"):
            spool.put("join grant", value={"refusals": [*grant["refusals"], f"{self.target}: {result['msg']}"]})
            return {"skipped": True, "msg": result["msg"]}
        for host, sealed in result["sealed"].items():
            spool.put("join sealed", host, value=sealed)
        spool.put("join grant", value={"cluster_info": result["cluster_info"]})
        spool.put("join receipt", value=result["receipt"] if result["changed"] else None)
        return {"changed": result["changed"]}

    def _join(self, args: Data) -> Data:
        grant = spool.get("join grant")
        if "refusals" in grant:
            advice = "No control-plane host could issue credentials. A new cluster needs `kubeadm init` on one first."
            return {"failed": True, "msg": "\n".join([advice, *grant["refusals"]])}
        args |= {"host": self.host, "sealed": spool.get("join sealed", self.host), **grant}
        result = self._join_control_plane(args) if args["control_plane"] else self.call(args)
        return {**result, **self._summary(joined=not result.get("failed"))}

    def _join_control_plane(self, args: Data) -> Data:
        if unfinished := spool.get("join unfinished", self.play_id):
            raise AnsibleActionFail(f"Not tried, since the control-plane host {unfinished} failed to join before it.")
        if args.get("taints") is None and self.host in self.groups.hosts("node"):
            args["taints"] = []
        # Noted first, so that losing the connection stops the next host too.
        spool.put("join unfinished", self.play_id, value=self.host)
        result = self.call(args)
        if not result.get("failed"):
            spool.put("join unfinished", self.play_id, value=None)
        return result

    def _revoke(self, args: Data) -> Data:
        """Runs for each control-plane host in turn, until one has revoked."""
        receipt = spool.get("join receipt")
        if not receipt:
            return {"skipped": True}
        result = self._ask_control_plane({**args, "receipt": receipt})
        if not result.get("failed"):
            spool.put("join receipt", value=None)
            return result
        if self.task_vars["ansible_loop"]["last"]:
            self._display.warning("No control-plane host could revoke the join token. It is left to expire.")
        return {"skipped": True, "msg": result["msg"]}

    def _ask_control_plane(self, args: Data) -> Data:
        try:
            return self.call(args)
        except (AnsibleConnectionFailure, AnsibleActionFail) as error:
            return {"failed": True, "msg": error.message.strip()}

    def _api_servers(self, port: int) -> list[str]:
        """The discovery address, each control-plane host, and the endpoint that this host will use."""
        names = ("endpoint_facts_cluster", "kubeadm_discovery_address", "kube_apiserver_endpoint")
        cluster, discovery, endpoint = (self._templar.template(self.task_vars[name]) for name in names)
        addresses = (cluster["addresses"][host]["access_address"] for host in cluster["control_plane"])
        hosts = [f"[{address}]:{port}" if ":" in address else f"{address}:{port}" for address in addresses if address]
        return list(dict.fromkeys([str(discovery), *hosts, str(endpoint).removeprefix("https://")]))

    def _summary(self, *, joined: bool) -> Data:
        """What set_stats would return. Ansible adds up the hosts' lists, which spares a task and a hostvars scan."""
        data = {"kubeadm_join_joined": [self.host] if joined else []}
        return {"ansible_stats": {"data": data, "per_host": False, "aggregate": True}}
