"""The steps of the kubeadm_join role. Not for use outside it.

Settings are read from the role's variables. The steps hand each other sealing keys and sealed credentials
through the spool, so no result holds either.
"""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import spool
from ..plugin_utils.action import Data
from ..plugin_utils.inventory import InventoryAction

# Module arguments, each from the variable of that name with the role's prefix. Only a join needs these.
_JOIN = (
    *("bin_dir", "cert_dir", "cri_socket", "discovery_timeout", "external_ca", "ignore_preflight_errors"),
    *("kubeadm_timeouts", "kubelet_extra_args", "patches_dir", "remove_stale_etcd_member", "retries", "taints"),
    *("timeout", "token", "validate"),
)


class ActionModule(InventoryAction):
    module = "kubeadm_join"

    def carry(self, args: Data) -> Data:
        if self._task.check_mode and args["step"] != "inspect":
            return {"skipped": True}
        steps = {"inspect": self._inspect, "grant": self._grant, "join": self._join, "revoke": self._revoke}
        port = self._setting("api_port")
        servers = self._setting("api_servers") or self._api_servers(port)
        common = {"api_servers": servers, "bind_port": port, "api_timeout": self._setting("api_timeout")}
        return steps[args["step"]]({**common, **args})

    def _setting(self, name: str) -> Any:
        return self.role_setting(self.host, self.task_vars, "kubeadm_join_" + name, secret=name == "token")

    def _node(self) -> Data:
        """The arguments that say what this host is to become."""
        return {
            "control_plane": self.host in self.groups.hosts("control_plane"),
            "node_name": self._setting("node_name") or self.host,
            "kubelet_api_server": self.evaluate(self.host, self.task_vars, "kube_apiserver_endpoint"),
            "skip_phases": self._setting("phases_skip"),
            "wait_ready": self._setting("wait_ready"),
            "ready_timeout": self._setting("ready_timeout"),
        }

    def _inspect(self, args: Data) -> Data:
        node = self._node()
        needs_key = node["control_plane"] and not boolean(self._setting("external_ca") or False)
        needs = {"needs_token": not self._setting("token"), "needs_key": needs_key}
        result = self.call({**args, **node})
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
        theirs = self.variables_of(self.target)
        bin_dir, config_dir = (
            self.role_setting(self.target, theirs, f"kubeadm_join_{n}_dir") for n in ("bin", "config")
        )
        args |= {"bin_dir": bin_dir, "kubeadm_config": f"{config_dir}/kubeadm-config.yaml"}
        args |= {"token_ttl": self._setting("token_ttl"), "recipients": list(filter(None, recipients))}
        result = self._call_or_fail(args)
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
        args |= {"host": self.host, "sealed": spool.get("join sealed", self.host), **grant, **self._node()}
        args |= {name: self._setting(name) for name in _JOIN}
        folder = self._setting("config_dir")
        args["config_path"] = f"{folder}/kubeadm-" + ("controlplane.yaml" if args["control_plane"] else "client.conf")
        if boolean(self._setting("file_discovery") or False):
            args["discovery_file"] = f"{folder}/cluster-info-discovery-kubeconfig.yaml"
        result = self._join_control_plane(args) if args["control_plane"] else self._call_or_fail(args)
        return {**result, **self._summary(joined=not result.get("failed"))}

    def _join_control_plane(self, args: Data) -> Data:
        if unfinished := spool.get("join unfinished", self.play_id):
            raise AnsibleActionFail(f"Not tried, since the control-plane host {unfinished} failed to join before it.")
        if args.get("taints") is None and self.host in self.groups.hosts("node"):
            args["taints"] = []
        result = self._call_or_fail(args)
        if result.get("failed"):
            spool.put("join unfinished", self.play_id, value=self.host)
        return result

    def _revoke(self, args: Data) -> Data:
        """Runs for each control-plane host in turn, until one has revoked."""
        receipt = spool.get("join receipt")
        if not receipt:
            return {"skipped": True}
        result = self._call_or_fail({**args, "receipt": receipt})
        if not result.get("failed"):
            spool.put("join receipt", value=None)
            return result
        if self.task_vars["ansible_loop"]["last"]:
            self._display.warning("No control-plane host could revoke the join token. It is left to expire.")
        return {"skipped": True, "msg": result["msg"]}

    def _call_or_fail(self, args: Data) -> Data:
        """A lost connection is a failure: for an unreachable host, Ansible would skip revoking the credentials."""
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
