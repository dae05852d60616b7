"""cluster_status and the other jobs on a healthy cluster, beside Ansible's own floor."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import Cluster, Host, Inventory, Lab, Platform, founding, programs
from lab.kubernetes import CERTS
from support.certs import CONVERGE
from support.membership import BACKUPS

from .measure import Cost, judge, medians, play
from .playbooks import FLOOR, QUICK_KEYS, ROUND_TRIP_MS

STATUS = "keelson.kube.cluster_status"
KUBELET_UNIT = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
SYSTEMCTL = """#!/bin/sh
[ "$1" = show ] || exec echo active
printf '%s\\n' LoadState=loaded ActiveState=active UnitFileState=enabled 'ExecStart={ path=/bin/true ; argv[]=true ; }'
"""
# It would see the workers' silence.
NO_NODE_LIFECYCLE = {"extraArgs": [{"name": "controllers", "value": "*,-node-lifecycle-controller"}]}


def _pose_as_worker(host: Host, control_plane: Host) -> None:
    """Give a host the files of a joined worker. Real kubelets would not fit, and their idling would be counted."""
    host.write("/etc/kubernetes/ssl/ca.crt", control_plane.read(f"{CERTS}/ca.crt"))
    pair = control_plane.run(f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - \
        -CA {CERTS}/ca.crt -CAkey {CERTS}/ca.key -days 365 -subj /CN=system:node:{host.name} \
        -addext basicConstraints=CA:FALSE""").stdout
    for name in ("kubelet-client-current.pem", "kubelet.crt"):
        host.write(f"/var/lib/kubelet/pki/{name}", pair)
    host.write("/etc/kubernetes/kubelet.conf", control_plane.read("/etc/kubernetes/kubelet.conf"))
    if host.platform.init == "sshd":
        host.write("/usr/local/bin/systemctl", SYSTEMCTL, 0o755)
        host.run("mkdir -p /run/systemd/system")
    else:
        host.write("/etc/systemd/system/kubelet.service", KUBELET_UNIT)
        host.run("systemctl enable --now kubelet")


@contextmanager
def _healthy(size: int, init: str, *, external_etcd: bool = False) -> Iterator[Lab]:
    workers = [Platform(f"w{n}", ["kube_node"], init=init) for n in range(1, size)]
    first = Platform("cp1", ["kube_control_plane", *["etcd"] * external_etcd], "1.34")
    inventory = Inventory.of([first, *workers])
    inventory.group_vars["all"] = {"etcd_certs_client": external_etcd, **QUICK_KEYS}
    with Lab.temporary("bench", [first, *workers], inventory) as lab:
        cluster, etcd = Cluster(lab["cp1"]), founding.external_etcd(lab, inventory)
        if etcd:
            programs.etcdutl()
            lab.play(CONVERGE)
            etcd.start()
        cluster.init(etcd, bare=True, controllerManager=NO_NODE_LIFECYCLE)
        cluster.wait_ready("cp1")
        lab["cp1"].run("systemctl enable kubelet")
        for host in lab.group("kube_node"):
            _pose_as_worker(host, lab["cp1"])
        real = cluster.nodes()["cp1"]
        nodes = [{**real, "metadata": {"name": worker.name}} for worker in workers]
        cluster.kubectl("create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
        lab.play(STATUS)  # sends the binary, and opens the connections
        yield lab


def _costs(size: int, init: str, rounds: int) -> list[Cost]:
    with _healthy(size, init) as lab:
        work = {f"{size}: the floor": lambda: play(lab, FLOOR), f"{size}: cluster_status": lambda: play(lab, STATUS)}
        return medians(work, rounds)


def status(_folder: Path) -> None:
    """The cluster_status playbook on one control-plane host and 29 workers"""
    floor, ours = _costs(30, "systemd", rounds=5)
    judge("times the floor's CPU", ours.cpu / floor.cpu, at_most=3)
    judge("sessions a host", ours.sessions / 30, at_most=1)


def status_growth(_folder: Path) -> None:
    """cluster_status from 30 to 300 hosts over SSH"""
    (_, small), (_, large) = _costs(30, "sshd", rounds=3), _costs(300, "sshd", rounds=1)
    judge("growth of CPU for each host", large.cpu / 300 / (small.cpu / 30), at_most=1)
    judge("sessions a host", large.sessions / 300, at_most=1)


def jobs(_folder: Path) -> None:
    """Each other job on 5 and on 100 hosts, over a link with delay"""
    for size in (5, 100):
        with _healthy(size, "sshd", external_etcd=True) as lab, lab.delayed(ROUND_TRIP_MS):
            _time_jobs(lab)


def _time_jobs(lab: Lab) -> None:
    def time(name: str, playbook: str, *args: str, **variables: object) -> None:
        medians({f"{len(lab.hosts)}: {name}": lambda: play(lab, playbook, *args, variables=variables)}, rounds=1)

    time("the floor", FLOOR)
    for job in ("cluster_status", "etcd_certs_report", "etcd_members", "kubeadm_certs", "kubeadm_endpoints"):
        time(f"{job}, with nothing to do", f"keelson.kube.{job}")
    time("etcd_snapshot", "keelson.kube.etcd_snapshot")
    [taken] = lab["cp1"].path(BACKUPS).glob("*[0-9].db")
    time("kubeadm_certs, renewing all", "keelson.kube.kubeadm_certs", kubeadm_certs_force=True)
    time("kubeadm_leave of a worker, under --check", "keelson.kube.kubeadm_leave", "--check", kubeadm_leave_hosts="w1")
    restore = {"etcd_restore_snapshot": f"{BACKUPS}/{taken.name}", "etcd_restore_confirm": True}
    time("etcd_restore", "keelson.kube.etcd_restore", **restore)
    time("etcd_rotate_ca", "keelson.kube.etcd_rotate_ca")
