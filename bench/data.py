"""The jobs whose work grows with etcd's database."""

import shlex
from collections.abc import Callable
from pathlib import Path

from lab import ROOT, Inventory, Lab, Platform
from support.certs import DIR
from support.membership import BACKUPS, MEMBERS, RESTORE, SNAPSHOT, Members, fill

from .measure import Cost, command, judge, medians, play
from .playbooks import CERTS, QUICK_KEYS, ROUND_TRIP_MS

MEGABYTES = (1, 1024)


def _lab_of_three() -> tuple[list[Platform], Inventory]:
    platforms = [*(Platform(f"e{n}", ["etcd"]) for n in (1, 2, 3)), Platform("w1", ["kube_node"])]
    inventory = Inventory.of(platforms)
    inventory.group_vars["all"] = {"etcd_certs_client": True, **QUICK_KEYS}
    return platforms, inventory


def snapshot(folder: Path) -> None:
    """A snapshot on the command line, beside etcdctl"""
    with Lab.temporary("bench", *_lab_of_three()) as lab:
        lab.play(CERTS)
        host = lab["e1"]
        Members(lab, "e1").etcd.start()
        host.write("/root/keelson", (ROOT / "bin/keelson").read_bytes(), 0o700)
        files = f"--cacert={DIR}/ca.pem --cert={DIR}/admin-e1.pem --key={DIR}/admin-e1-key.pem"

        def saves(line: str) -> Callable[[], Cost]:
            def run() -> Cost:
                host.run(f"rm -rf {BACKUPS}; mkdir -p {BACKUPS}")
                return command(*host.command(*shlex.split(f"{line} --endpoints=127.0.0.1:2379 {files}")), cwd=folder)

            return run

        for size in MEGABYTES:
            fill(host, size)
            rivals = {"keelson": "/root/keelson etcd_snapshot", "etcdctl": f"etcdctl snapshot save {BACKUPS}/saved.db"}
            ours, theirs = medians({f"{size} MB: {name}": saves(line) for name, line in rivals.items()}, rounds=5)
            judge(f"{size} MB, times etcdctl's time", ours.seconds / theirs.seconds, at_most=1)


def data(folder: Path) -> None:
    """The playbooks for three members' data, over a link with delay"""
    with Lab.temporary("bench", *_lab_of_three()) as lab:
        lab.play(CERTS)
        members = Members(lab, "e1", "e2", "e3")
        members.etcd.start()
        for size in MEGABYTES:
            fill(lab["e1"], size)
            with lab.delayed(ROUND_TRIP_MS):
                _time_jobs(members, size, folder)


def _time_jobs(members: Members, size: int, folder: Path) -> None:
    lab = members.lab

    def time(name: str, playbook: str, **variables: object) -> None:
        medians({f"{size} MB: {name}": lambda: play(lab, playbook, variables=variables)}, rounds=1)

    time("etcd_snapshot", SNAPSHOT)
    time("etcd_snapshot, fetched", SNAPSHOT, etcd_snapshot_fetch_dir=str(folder), etcd_snapshot_keep=1)
    [taken] = lab["e1"].path(BACKUPS).glob("*[0-9].db")
    members.ctl("put", "later", "lost")
    time("etcd_restore", RESTORE, etcd_restore_snapshot=f"{BACKUPS}/{taken.name}", etcd_restore_confirm=True)
    members.lose_disk("e3")
    time("etcd_members, after a lost disk", MEMBERS)
    time("etcd_rotate_ca", "keelson.kube.etcd_rotate_ca")
    for host in lab.group("etcd"):
        host.run(f"rm -rf {BACKUPS} /var/lib/etcd/member.before-*")
