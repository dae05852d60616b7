"""Rotating etcd's CA under three real API servers, which the role restarts by itself."""

import contextlib
import itertools
import json
import subprocess

import yaml

from lab import Cluster, wait_until

ROTATE = "keelson.kube.etcd_rotate_ca"
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
KUBELET = "/var/lib/kubelet/config.yaml"
# etcd is left out of the check, since all three servers feel a member's restart.
WATCH = """
import ssl, sys, time, urllib.request
context = ssl._create_unverified_context()
while True:
    for address in sys.argv[1:]:
        try:
            urllib.request.urlopen(f"https://{address}:6443/livez?exclude=etcd", context=context)
            state = "up"
        except OSError:
            state = "down"
        print(time.monotonic(), address, state, flush=True)
    time.sleep(0.2)
"""


@contextlib.contextmanager
def outages(lab):
    """Fills a mapping with each API server's outages, as (start, end)."""
    found = {host.address: [] for host in lab.hosts}
    log = lab.folder / "outages"
    with log.open("w") as output:
        watcher = subprocess.Popen(lab["cp1"].command("/usr/bin/python3", "-c", WATCH, *found), stdout=output)
    try:
        yield found
    finally:
        lab["cp1"].run("kill $(pgrep -f '[_]create_unverified_context')")
        watcher.wait()
    probes = [line.split() for line in log.read_text().splitlines()]
    for address, spans in found.items():
        its_probes = [(state, float(moment)) for moment, probed, state in probes if probed == address]
        for state, run in itertools.groupby(its_probes, key=lambda probe: probe[0]):
            moments = [moment for _, moment in run]
            if state == "down":
                spans.append((moments[0], moments[-1]))


def use_kubelets_own_back_off(lab):
    """The lab shortens it, which would hide a restart that counts as a crash."""
    for host in lab.hosts:
        config = yaml.safe_load(host.read(KUBELET))
        del config["crashLoopBackOff"]
        host.write(KUBELET, yaml.safe_dump(config))
        host.run("systemctl restart kubelet")


def restart_counts(lab):
    pods = Cluster(lab["cp1"]).get("pods", "--namespace=kube-system", "--selector=component=kube-apiserver")["items"]
    return [status["restartCount"] for pod in pods for status in pod["status"].get("containerStatuses", [])]


def test_two_are_never_down_together_and_no_restart_waits_on_the_back_off(lab):
    use_kubelets_own_back_off(lab)
    before = {host: host.read(MANIFEST) for host in lab.hosts}
    with outages(lab) as found:
        lab.play(ROTATE)
    print(json.dumps({address: [round(end - start, 1) for start, end in spans] for address, spans in found.items()}))
    assert [len(spans) for spans in found.values()] == [3, 3, 3]
    for (_, end), (next_start, _) in itertools.pairwise(sorted(itertools.chain(*found.values()))):
        assert end < next_start
    # kubelet's back-off follows this count, so no restart is slower than the first for its sake.
    wait_until(lambda: restart_counts(lab) == [0, 0, 0], "three pods that have never restarted", timeout=120, every=2)
    for host, text in before.items():
        assert [line for line in host.read(MANIFEST).splitlines() if "restarted-at" not in line] == text.splitlines()
    Cluster(lab["cp2"]).kubectl("create", "configmap", "rotated")
    assert Cluster(lab["cp3"]).get("configmap", "rotated")


def test_a_rotation_killed_during_a_restart_leaves_the_manifest_and_is_finished(lab):
    cp2 = lab["cp2"]
    before = cp2.read(MANIFEST)
    with outages(lab) as found:
        play = lab.start(ROTATE)
        wait_until(lambda: cp2.read(MANIFEST) != before, "cp2's restart to begin", timeout=600)
        play.kill()
        cp2.run("kill -KILL $(pgrep -f '^[.]/keelson-')")
        assert yaml.safe_load(cp2.read(MANIFEST))["kind"] == "Pod"
        lab.play(ROTATE)
    for (_, end), (next_start, _) in itertools.pairwise(sorted(itertools.chain(*found.values()))):
        assert end < next_start
    for host in lab.hosts:
        Cluster(host).wait_serving()
    assert not lab.play("keelson.kube.site").changed
