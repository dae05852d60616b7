"""The playbooks over SSH, beside Ansible's own floor."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from lab import Cluster, Etcd, Inventory, Lab, Platform

from .measure import Cost, judge, medians, play

CERTS = "keelson.kube.etcd_certs"
JOIN = "keelson.kube.kubeadm_join"
SITE = "keelson.kube.site"
ROUND_TRIP_MS = 50
# Key generation has a measurement of its own, and would drown what grows with the inventory.
QUICK_KEYS = {"etcd_certs_key_type": "ecdsa"}


def _play_of(*tasks: dict[str, Any]) -> str:
    return json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]) + "\n"


FLOOR = _play_of({"raw": "true"})
ENDPOINTS = _play_of({"import_role": {"name": "keelson.kube.endpoint_facts"}})


def certs_cluster(size: int) -> tuple[list[Platform], Inventory]:
    """Three members, two of them control-plane hosts, and workers that talk to etcd."""
    parts = [["etcd", "kube_control_plane"]] * 2 + [["etcd"]] + [["kube_node"]] * (size - 3)
    platforms = [Platform(f"h{number}", groups, init="sshd") for number, groups in enumerate(parts, 1)]
    inventory = Inventory.of(platforms)
    inventory.group_vars["all"] = {"kube_network_plugin": "flannel"}
    return platforms, inventory


def _lab(size: int) -> AbstractContextManager[Lab]:
    return Lab.temporary("bench", *certs_cluster(size))


def _with_addresses(size: int) -> Inventory:
    platforms, inventory = certs_cluster(size)
    inventory.host_vars = {host.name: {"ip": f"10.0.{n // 250}.{n % 250 + 1}"} for n, host in enumerate(platforms)}
    return inventory


def first_run(lab: Lab, playbook: str, *args: str, keep_binary: bool = False, **options: Any) -> Callable[[], Cost]:
    def run() -> Cost:
        for host in lab.hosts:
            host.run("rm -rf /etc/ssl/etcd" + ("" if keep_binary else " /root/.ansible"))
        return play(lab, playbook, *args, **options)

    return run


def _hanging_up_first(lab: Lab, measure: Callable[[], Cost]) -> Callable[[], Cost]:
    def run() -> Cost:
        for host in lab.hosts:
            host.hang_up()
        return measure()

    return run


def certs(_folder: Path) -> None:
    """The etcd_certs playbook on 30 hosts"""
    with _lab(30) as lab:
        work = {
            "the floor": lambda: play(lab, FLOOR),
            "first run, cold binary cache": first_run(lab, CERTS),
            "converged": lambda: play(lab, CERTS),
        }
        lab.play(FLOOR)
        warm = {"first run, with the binary there already": first_run(lab, CERTS, keep_binary=True)}
        floor, first, again, first_warm = medians(work | warm, rounds=5)
        judge("first run, times the floor's CPU", first.cpu / floor.cpu, at_most=8)
        judge("converged, times the floor's CPU", again.cpu / floor.cpu, at_most=2)
        judge("first run with the binary there, times the floor's CPU", first_warm.cpu / floor.cpu)
        judge("first run, sessions", first.sessions, at_most=150)
        judge("converged, sessions", again.sessions, at_most=30)
        with lab.delayed(ROUND_TRIP_MS):
            for connections in ("left open by an earlier run", "made in the run"):
                print(f"  With a round trip of {ROUND_TRIP_MS} ms, and SSH connections {connections}:")
                fresh = {name: _hanging_up_first(lab, run) for name, run in work.items()}
                floor, first, again = medians(fresh if connections == "made in the run" else work)
                judge("first run, times the floor's CPU", first.cpu / floor.cpu)
                judge("converged, times the floor's CPU", again.cpu / floor.cpu)
                judge("first run, times the floor's time", first.seconds / floor.seconds, at_most=6)
                judge("converged, times the floor's time", again.seconds / floor.seconds, at_most=1.5)


def endpoints(_folder: Path) -> None:
    """The endpoint_facts role on 100 hosts whose addresses are in the inventory"""
    inventory = _with_addresses(100)
    with _lab(3) as lab:
        floor, ours = medians(
            {
                "one set_fact a host": lambda: play(
                    lab, _play_of({"set_fact": {"a": "{{ ip }}"}}), inventory=inventory
                ),
                "the role": lambda: play(lab, ENDPOINTS, inventory=inventory),
            }
        )
    judge("times its CPU", ours.cpu / floor.cpu, at_most=2.5)


def converged(_folder: Path) -> None:
    """kubeadm_join and site on a converged cluster: one host with the control plane and etcd, and 29 workers"""
    workers = [Platform(f"w{n}", ["kube_node"], "1.34") for n in range(1, 30)]
    variables = {"loadbalancer_apiserver_localhost": False, "kube_network_plugin": "flannel", **QUICK_KEYS}
    with Lab.temporary("bench", [Platform("cp1", ["etcd", "kube_control_plane"], "1.34"), *workers]) as lab:
        lab.play(CERTS, variables=variables)
        etcd = Etcd([lab["cp1"]])
        etcd.start()
        Cluster(lab["cp1"]).init(etcd, bare=True)
        lab.play(JOIN, variables=variables)
        for host in lab.group("kube_node"):  # their idling would count as the work of every rival
            host.run("systemctl stop kubelet; systemctl stop containerd")
        addressed = lab.inventory()
        addressed.host_vars = {host.name: {"ip": host.address} for host in lab.hosts}

        def runs(playbook: str, inventory: Inventory) -> Callable[[], Cost]:
            return lambda: play(lab, playbook, variables=variables, inventory=inventory)

        work = {
            f"{playbook}, addresses {how}": runs(playbook, inventory)
            for playbook in (JOIN, SITE)
            for how, inventory in (("given", addressed), ("asked", lab.inventory()))
        }
        floor, *costs = medians({"the floor": lambda: play(lab, FLOOR), **work})
    for name, cost in zip(work, costs, strict=True):
        times, sessions = (3, 1) if name.startswith(JOIN) else (3.5, 1) if name.endswith("given") else (5, 2)
        judge(f"{name}, times the floor's CPU", cost.cpu / floor.cpu, at_most=times)
        judge(f"{name}, sessions a host", cost.sessions / 30, at_most=sessions)


def _per_host(sizes: tuple[int, int], costs: list[list[Cost]], names: list[str]) -> None:
    for name, small, large in zip(names, *costs, strict=True):
        limit = None if name == "the floor" else 1.5
        judge(f"{name}, growth of CPU for each host", large.cpu / sizes[1] / (small.cpu / sizes[0]), at_most=limit)


def growth(_folder: Path) -> None:
    """From 30 to 300 hosts over SSH"""
    names, costs = ["the floor", "etcd_certs, first run", "etcd_certs, converged", "endpoint_facts"], []
    for size in (30, 300):
        with _lab(size) as lab:
            lab.play(FLOOR)
            work = [first_run(lab, playbook, variables=QUICK_KEYS) for playbook in (FLOOR, CERTS)]
            work += [lambda: play(lab, CERTS, variables=QUICK_KEYS), lambda: play(lab, ENDPOINTS)]
            costs.append(medians({f"{size}: {name}": run for name, run in zip(names, work, strict=True)}, rounds=1))
    _per_host((30, 300), costs, names)


def fleet(folder: Path) -> None:
    """From 30 to 1,000 hosts on the local connection; then one more worker, under --limit and over SSH"""
    names, costs, sessions = ["the floor", "etcd_certs, first run", "etcd_certs, converged", "endpoint_facts"], [], []
    for size in (30, 1000):
        inventory = _with_addresses(size)
        local = {"ansible_connection": "local", "keelson_cache_dir": str(folder)}
        inventory.group_vars["all"] |= {**QUICK_KEYS, **local, "etcd_cert_dir": f"{folder}/{size}/{{{{ ip }}}}"}
        with Lab.temporary("bench", [Platform(name) for name in ("h1", "h2", "h3", "new")]) as lab:

            def runs(playbook: str, *args: str, on: Lab = lab, hosts: Inventory = inventory) -> Callable[[], Cost]:
                return lambda: play(on, playbook, *args, inventory=hosts)

            work = map(runs, (FLOOR, CERTS, CERTS, ENDPOINTS))
            costs.append(medians({f"{size}: {name}": run for name, run in zip(names, work, strict=True)}, rounds=1))
            inventory.groups["kube_node"].append("new")
            for host in lab.hosts:
                remote = {"ansible_connection": "ssh", "etcd_cert_dir": "/srv/ssl", "keelson_cache_dir": "/srv"}
                inventory.host_vars.setdefault(host.name, {}).update(remote)
                for path in folder.glob(f"{size}/{inventory.host_vars[host.name].get('ip')}/*.pem"):
                    host.path("/srv/ssl").mkdir(exist_ok=True)
                    host.path(f"/srv/ssl/{path.name}").write_bytes(path.read_bytes())
            sessions += medians({f"{size}: add a worker": runs(CERTS, "--limit=new")}, rounds=1)
    _per_host((30, 1000), costs, names)
    judge("more sessions to add a worker to 1,000 than to 30", sessions[1].sessions - sessions[0].sessions, at_most=0)
