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
    time.sleep(10)  # so that its clients have their watches again
    with asking(host) as answers:
        restart()
    return answers.seconds_away


def restarts(_folder: Path) -> None:
    """Restarts on a furnished cluster of three control-plane hosts with a stacked etcd, and one worker"""
    platforms = [Platform(f"cp{n}", ["kube_control_plane"], "1.34") for n in (1, 2, 3)]
    with Lab.temporary("bench", [*platforms, Platform("w1", ["kube_node"], "1.34")]) as lab:
        founding.found(lab, lab.inventory(), None)
        lab.play(JOIN)
        hosts, plain, ours = lab.group("kube_control_plane"), [], []
        for host in hosts:
            plain.append(_seconds_away(host, partial(_restart_by_hand, host, "kube-apiserver")))
            shorten(host, "72h", "apiserver")
            ours.append(_seconds_away(host, partial(lab.play, RENEW)))
        print(
            f"  an API server is away for {statistics.median(ours):.1f} s, and {statistics.median(plain):.1f} s by hand"
        )
        judge("times a plain change of its manifest", statistics.median(ours) / statistics.median(plain), at_most=0.5)

        began = time.monotonic()
        for host in hosts:
            shorten(host, "72h", "all")  # which is kubeadm's own renewal
            for pod in PODS:
                _restart_by_hand(host, pod)
        by_hand, renewal = time.monotonic() - began, play(lab, RENEW).seconds
        print(f"  renewing all three takes {renewal:.0f} s, and {by_hand:.0f} s by hand")
        judge("times kubeadm's renewal with plain changes of the manifests", renewal / by_hand, at_most=0.5)
