"""Founds a scenario's cluster as its inventory describes it. molecule/README.md lists the `lab_` variables."""

from functools import partial

from . import furnishing, spellings
from .etcd import Etcd
from .host import Host
from .inventory import Inventory
from .kubernetes import Cluster
from .lab import Lab
from .system import wait_until


def external_etcd(lab: Lab, inventory: Inventory) -> Etcd | None:
    """The etcd of the group `etcd`, if there is one. It is not started."""
    members = [lab[name] for name in inventory.groups.get("etcd", [])]
    sources = {host.name: source for host in members if (source := inventory.variable(host.name, "lab_etcd_settings"))}
    return Etcd(members, sources=sources) if members else None


def found(lab: Lab, inventory: Inventory, etcd: Etcd | None, **settings: object) -> None:
    """Run kubeadm init on the first control-plane host, and give the first worker its proxy."""
    control_plane = [lab[name] for name in inventory.groups["kube_control_plane"]]
    first = control_plane[0]
    Cluster(first).init(etcd, bare=bool(inventory.variable(first.name, "lab_bare")), **settings)
    for name in inventory.groups.get("kube_node", [])[:1]:
        if inventory.variable(name, "loadbalancer_apiserver_localhost") is not False:
            furnishing.install_proxy(lab[name], control_plane)


def respell(lab: Lab, inventory: Inventory) -> list[Host]:
    """Respell the manifests of the hosts that have `lab_flags`, wait for their new pods, and return those hosts."""
    restarting = {}
    for name in inventory.groups["kube_control_plane"]:
        if spelling := inventory.variable(name, "lab_flags"):
            host = lab[name]
            before = {pod: _process(host, pod) for pod in spellings.PODS}
            if pods := spellings.respell_manifests(host, spelling):
                restarting[host] = {pod: before[pod] for pod in pods}
    for host, old in restarting.items():
        wait_until(partial(_are_replaced, host, old), f"the respelled pods of {host}", timeout=180, every=1)
    for host in restarting:
        Cluster(host).wait_serving()
    return list(restarting)


def _process(host: Host, program: str) -> str:
    return host.run(f"pidof {program}", check=False).stdout


def _are_replaced(host: Host, old: dict[str, str]) -> bool:
    return all(_process(host, pod) not in ("", process) for pod, process in old.items())
