"""Asking the status about an etcd with no control plane, and doing as it says."""

import shlex

from lab import Result
from support.expiring import Status, status
from support.membership import Members


def words(text: str) -> str:
    return " ".join(text.split())


def judge(members: Members) -> Status:
    """The status wants a control plane. Its findings about that are of no interest here."""
    inventory = members.inventory().without("w1")
    inventory.groups["kube_control_plane"] = members.names[:1]
    return status(members.lab, inventory=inventory)


def of_etcd(judged: Status) -> set[tuple[str, str]]:
    return {(host, kind) for host, kind in judged.found if kind.startswith("etcd_")}


def follow(members: Members, finding: dict[str, str]) -> Result:
    _, playbook, *arguments = shlex.split(finding["command"])
    return members.play(playbook, *arguments)
