"""What an operator waits for when the control plane's pods restart."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml
from lab import Cluster, Host, Lab, Platform, founding, wait_until
from support.absence import asking
from support.expiring import PODS, RENEW, processes, shorten

from .measure import judge, play
from .playbooks import JOIN


def _restart_by_hand(host: Host, pod: str) -> None:
    """Change the pod's manifest, and wait for its new process, and for the host's API server."""
    path, old = f"/etc/kubernetes/manifests/{pod}.yaml", processes(host)[pod]
    manifest = yaml.safe_load(host.read(path))
    manifest["metadata"].setdefault("annotations", {})["by-hand"] = str(time.time())
    host.write("/etc/kubernetes/changed", yaml.safe_dump(manifest))
    host.run(f"mv /etc/kubernetes/changed {path}")
    wait_until(lambda: processes(host)[pod] not in ("", old), f"a new {pod}", timeout=120, every=0.5)
    Cluster(host).wait_serving()


def _seconds_away(host: Host, restart: Callable[[], object]) -> float:
    time.sleep(5)  # so that its clients have their watches again
    with asking(host) as answers:
        restart()
    return answers.seconds_away


def restarts(_folder: Path) -> None:
    """Restarts on a furnished cluster of three control-plane hosts with a stacked etcd, and one worker"""
    platforms = [Platform(f"cp{n}", ["kube_control_plane"], "1.34") for n in (1, 2, 3)]
    with Lab.temporary("bench", [*platforms, Platform("w1", ["kube_node"], "1.34")]) as lab:
        founding.found(lab, lab.inventory(), None)
        lab.play(JOIN)
        _compare_absence(lab)
        _compare_renewal(lab)


def _compare_absence(lab: Lab) -> None:
    plain = _seconds_away(lab["cp2"], partial(_restart_by_hand, lab["cp2"], "kube-apiserver"))
    absences = []
    for host in lab.group("kube_control_plane"):
        shorten(host, "72h", "apiserver")
        absences.append(_seconds_away(host, partial(lab.play, RENEW)))
    print(f"  an API server is away for {statistics.median(absences):.1f} s, and for {plain:.1f} s by hand")
    judge("times a plain change of its manifest", statistics.median(absences) / plain, at_most=0.5)


def _compare_renewal(lab: Lab) -> None:
    """By hand, one host stands for all three."""
    began = time.monotonic()
    shorten(lab["cp2"], "72h", "all")  # which is kubeadm's own renewal
    for pod in PODS:
        _restart_by_hand(lab["cp2"], pod)
    by_hand = time.monotonic() - began
    renewal = play(lab, RENEW, variables={"kubeadm_certs_force": True}).seconds
    print(f"  renewing three hosts takes {renewal:.0f} s, and one by hand {by_hand:.0f} s")
    judge("times kubeadm's renewal with plain changes of the manifests", renewal / 3 / by_hand, at_most=0.5)
