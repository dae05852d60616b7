"""kubespray's own tasks beside ours, over a link with delay."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab import ROOT, Cluster, Inventory, Lab, Platform

from .measure import Cost, judge, medians, play
from .playbooks import CERTS, FLOOR, JOIN, ROUND_TRIP_MS, certs_cluster, first_run


def _with_their_roles(checkout: Path, inventory: Inventory) -> dict[str, Any]:
    """Its tasks fail from ansible-core 2.19 on, and need ansible.utils, which the peers' bundle has."""
    [bundle] = ROOT.glob(".tools/peers/lib/python3.??/site-packages")
    env = {"ANSIBLE_ROLES_PATH": str(checkout / "roles"), "ANSIBLE_COLLECTIONS_PATH": str(bundle)}
    return {"inventory": inventory, "executable": ROOT / ".tools/kubespray/bin/ansible-playbook", "env": env}


def _inventory_with_facts(lab: Lab, **variables: object) -> Inventory:
    """Add what its earlier plays and its roles' dependencies would have left, so that it is not charged for them."""
    inventory = lab.inventory()
    inventory.groups["k8s_cluster"] = inventory.groups["kube_control_plane"] + inventory.groups["kube_node"]
    for host in lab.hosts:
        one, several = host.address, [host.address]
        addresses = {"ip": one, "main_ip": one, "main_access_ip": one, "main_ips": several, "main_access_ips": several}
        inventory.host_vars[host.name] = dict(addresses)
    inventory.group_vars["all"] = {**inventory.group_vars.get("all", {}), **variables}
    return inventory


def _play_of(hosts: str, *tasks: dict[str, Any]) -> str:
    return json.dumps([{"hosts": hosts, "gather_facts": False, "roles": ["kubespray_defaults"], "tasks": tasks}]) + "\n"


def _compare(what: str, theirs: Cost, ours: Cost) -> None:
    judge(f"{what}, times less time", theirs.seconds / ours.seconds)
    judge(f"{what}, times less CPU", theirs.cpu / ours.cpu)


def kubespray_certs(checkout: Path) -> None:
    """kubespray's certificate tasks on 30 hosts"""
    playbook = _play_of(
        "all",
        {"file": {"path": "/etc/ssl/etcd", "state": "directory"}, "when": "inventory_hostname == 'h1'"},
        *({"import_role": {"name": "etcd", "tasks_from": name}} for name in ("check_certs", "gen_certs_script")),
    )
    with Lab.temporary("bench", *certs_cluster(30)) as lab, lab.delayed(ROUND_TRIP_MS):
        inventory = _inventory_with_facts(lab, etcd_owner="root", ansible_os_family="Flatcar", is_fedora_coreos=False)
        theirs = _with_their_roles(checkout, inventory)
        lab.play(FLOOR)
        their_first, their_again, first, again = medians(
            {
                "kubespray, first run": first_run(lab, playbook, **theirs),
                "kubespray, again": lambda: play(lab, playbook, **theirs),
                "etcd_certs, first run": first_run(lab, CERTS),
                "etcd_certs, again": lambda: play(lab, CERTS),
            },
            rounds=1,
        )
    _compare("first run", their_first, first)
    _compare("again", their_again, again)


def kubespray_join(checkout: Path) -> None:
    """kubespray's role kubernetes/kubeadm, adding five workers that have kubeadm and kubelet installed"""
    playbook = _play_of("kube_node", {"import_role": {"name": "kubernetes/kubeadm"}})
    workers = [Platform(f"w{n}", ["kube_node"], "1.34") for n in range(1, 6)]
    names = [worker.name for worker in workers]
    with Lab.temporary("bench", [Platform("cp1", ["kube_control_plane"], "1.34"), *workers]) as lab:
        cluster = Cluster(lab["cp1"])
        cluster.init(bare=True)
        shared = {"loadbalancer_apiserver_localhost": False, "kube_proxy_remove": True, "kube_version": "1.34.3"}
        inventory = _inventory_with_facts(lab, **shared, ansible_env={"PATH": "/usr/sbin:/usr/bin:/bin"})

        def joins(with_playbook: str, **options: Any) -> Callable[[], Cost]:
            def run() -> Cost:
                lab.wipe(*names)
                cluster.kubectl("delete", "node", "--ignore-not-found", *names)
                lab["cp1"].run("rm -rf /root/.ansible")
                lab.play(FLOOR)
                cost = play(lab, with_playbook, "--limit=kube_node", **options)
                cluster.wait_ready(*names)
                return cost

            return run

        with lab.delayed(ROUND_TRIP_MS):
            their_first, first = medians(
                {
                    "kubespray": joins(playbook, **_with_their_roles(checkout, inventory)),
                    "kubeadm_join": joins(JOIN, inventory=inventory),
                }
            )
    _compare("five workers", their_first, first)
    judge("five workers, times kubespray's time", first.seconds / their_first.seconds, at_most=0.6)
