"""The first recipes of docs/yedit.md, as the page has them, on the files of a running control-plane host."""

import json
import re

import pytest
import yaml

from lab import ROOT, Cluster
from lab.system import wait_until

MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"


def tasks_of(recipe):
    section = (ROOT / "docs/yedit.md").read_text().partition(f"### {recipe}\n")[2]
    return yaml.safe_load(re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)[1])


def run(lab, host, *recipes):
    tasks = [task for recipe in recipes for task in tasks_of(recipe)]
    result = lab.play(json.dumps([{"hosts": host.name, "gather_facts": False, "tasks": tasks}]) + "\n")
    assert result.warnings == []
    return result.changed


def wait_for_answer(host, path, text):
    def answers():
        return text in Cluster(host).kubectl("get", f"--raw={path}", check=False).stdout

    wait_until(answers, f"{text} at {path}", timeout=180, every=1)


@pytest.fixture
def host(lab):
    """The last control-plane host, whose API server no other host depends on."""
    return lab.group("kube_control_plane")[-1]


def wait_for_api_server(host, flags, mounts):
    """Wait until it serves, with that many --profiling=false on its command line and mounts of the new volume."""
    count = """cd /proc/$(pidof -s kube-apiserver) && test -e cmdline &&
        echo $(grep -zc -- --profiling=false cmdline) $(grep -c ' /var/log/audit ' mountinfo)"""
    wanted = f"{flags} {mounts}\n"
    wait_until(lambda: host.run(count, check=False).stdout == wanted, "the new API server", timeout=120, every=1)
    Cluster(host).wait_serving()


def test_the_api_server_comes_back_with_a_flag_and_a_volume_and_then_without(lab, host):
    original, manifests = host.read(MANIFEST), host.run("ls -A /etc/kubernetes/manifests").stdout
    recipes = ("Set an API server flag", "Add a volume with its mount")
    try:
        assert run(lab, host, *recipes) == {host.name}
        assert run(lab, host, *recipes) == set()
        wait_for_api_server(host, flags=1, mounts=1)
        assert host.run("cat /var/backups/kubernetes/*").stdout == original
        assert host.run("ls -A /etc/kubernetes/manifests").stdout == manifests

        assert run(lab, host, "Remove an API server flag") == {host.name}
        wait_for_api_server(host, flags=0, mounts=1)
    finally:
        host.write(MANIFEST, original, 0o600)
    wait_for_api_server(host, flags=0, mounts=0)
    host.run("rm -r /var/backups/kubernetes /var/log/audit-k8s")


def test_kubelet_comes_back_with_its_new_settings(lab, host):
    original, configz = host.read(KUBELET_CONFIG), f"/api/v1/nodes/{host.name}/proxy/configz"
    try:
        assert run(lab, host, "Change a kubelet setting") == {host.name}
        host.run("systemctl restart kubelet")
        wait_for_answer(host, configz, '"maxPods":150')
        live = json.loads(Cluster(host).kubectl("get", f"--raw={configz}").stdout)["kubeletconfig"]
        assert (live["kubeReserved"], live["evictionHard"]["memory.available"]) == ({"cpu": "1"}, "200Mi")
    finally:
        host.write(KUBELET_CONFIG, original)
        host.run("systemctl restart kubelet")
    wait_for_answer(host, configz, '"maxPods":110')
    Cluster(host).wait_ready(host.name)
