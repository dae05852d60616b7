"""The lists of etcd's members under three real API servers, with an external etcd and kubespray's etcd-events."""

import re

import pytest
import yaml

from lab import Cluster, Etcd, wait_until
from support.earlier import earlier_release
from support.joining import assert_joined, join, retire
from support.upkeep import ENDPOINTS, MANIFEST, flag, stored, url_of, writing

JOURNAL = "/etc/kubernetes/.keelson-endpoints"
FROM_ETCD = """
- hosts: etcd
  gather_facts: false
  tasks:
    - include_role: {name: keelson.kube.kubeadm_endpoints}
"""


def members(lab, *names):
    inventory = lab.inventory()
    inventory.groups["etcd"] = list(names)
    return inventory


def urls(lab, *names, port=2379):
    return [url_of(lab[name], port) for name in names]


def lists(lab):
    return [flag(host, "etcd-servers").split(",") for host in lab.group("kube_control_plane")]


def configuration(lab):
    return yaml.safe_load(stored(Cluster(lab["cp1"]), "kubeadm-config"))


def running_with(host):
    return re.findall(r"--etcd-servers=(\S+)", host.run("ps -ww -o args= -C kube-apiserver", check=False).stdout)


@pytest.fixture(scope="module", autouse=True)
def events(lab):
    """Only the third API server keeps its events apart, which spares two restarts."""
    cluster = Etcd(lab.group("etcd"), unit="etcd-events")
    cluster.start()
    host = lab["cp3"]
    line = f"    - --etcd-servers-overrides=/events#{';'.join(cluster.endpoints)}  # mine\n"
    host.write("/tmp/manifest", host.read(MANIFEST).replace("    - --etcd-servers=", line + "    - --etcd-servers="))
    host.run(f"mv /tmp/manifest {MANIFEST}")
    wait_until(lambda: "overrides" in host.run("ps -ww -o args= -C kube-apiserver", check=False).stdout, "it", 120)
    Cluster(host).wait_serving()


def test_a_cluster_that_follows_the_inventory_is_left_alone(lab):
    result = lab.play(ENDPOINTS)
    assert (result.changed, result.warnings) == (set(), [])
    assert "No endpoint was changed." in result.output


def test_it_is_quiet_without_a_control_plane_or_without_its_manifests(lab):
    inventory = members(lab, "cp1")
    for control_plane in ([], ["w1"]):
        inventory.groups |= {"kube_control_plane": control_plane, "kube_node": []}
        result = lab.play(FROM_ETCD, inventory=inventory)
        assert (result.changed, result.warnings) == (set(), [])


def test_a_silent_member_of_the_inventory_is_kept(lab):
    etcd = Etcd(lab.group("etcd"))
    etcd.stop(lab["cp3"])
    try:
        assert not lab.play(ENDPOINTS).changed
    finally:
        etcd.start(lab["cp3"])


def test_a_live_member_outside_the_inventory_is_dropped_from_a_play_on_etcd(lab):
    hosts, inventory = lab.group("kube_control_plane"), members(lab, "cp1", "cp2")
    before = {host: host.read(MANIFEST) for host in hosts}
    predicted = lab.play(FROM_ETCD, "--check", "--diff", inventory=inventory)
    assert {host: host.read(MANIFEST) for host in hosts} == before

    with writing(lab["w1"], hosts) as writes:
        result = lab.play(FROM_ETCD, "--diff", inventory=inventory)
    print(result.output, f"The longest pause between {len(writes.moments)} writes was {writes.longest_pause:.1f} s.")
    diff = re.compile(r"^[-+].*", re.MULTILINE)
    assert diff.findall(predicted.output) == diff.findall(result.output) != []
    assert not writes.lost_from(Cluster(lab["cp1"]))
    gone = lab["cp3"]
    for host, text in before.items():
        expected = text.replace(f",{url_of(gone, 2379)}", "").replace(f";{url_of(gone, 2383)}", "")
        assert [
            line for line in host.read(MANIFEST).splitlines() if "restarted-at" not in line
        ] == expected.splitlines()
        assert running_with(host) == [",".join(urls(lab, "cp1", "cp2"))]
    assert configuration(lab)["etcd"]["external"]["endpoints"] == urls(lab, "cp1", "cp2")
    assert not lab.play(ENDPOINTS, inventory=inventory).changed


def test_a_member_that_is_down_is_not_added(lab):
    clusters = [Etcd(lab.group("etcd"), unit=unit) for unit in ("etcd", "etcd-events")]
    for cluster in clusters:
        cluster.stop(lab["cp3"])
    try:
        assert not lab.play(ENDPOINTS).changed
    finally:
        for cluster in clusters:
            cluster.start(lab["cp3"])


def test_an_api_server_that_does_not_come_back_gets_its_old_manifest_and_stops_the_run(lab):
    cp2, cp3 = lab["cp2"], lab["cp3"]
    before = {host: host.read(MANIFEST) for host in (cp2, cp3)}
    rule = f"to {cp3.address} ipproto tcp dport 2379 prohibit"
    cp2.run(f"ip rule add {rule}")
    try:
        timeout = {"kubeadm_endpoints_timeout": 45}
        result = lab.play(ENDPOINTS, inventory=members(lab, "cp3"), variables=timeout, check=False)
    finally:
        cp2.run(f"ip rule del {rule}")
    print(result.output)
    assert result.returncode != 0
    assert "cp2: no new kube-apiserver was ready within 45s" in result.output
    assert "It has its old manifest again" in result.output
    assert {host: host.read(MANIFEST) for host in before} == before
    assert configuration(lab)["etcd"]["external"]["endpoints"] == urls(lab, "cp1", "cp2")
    Cluster(cp2).wait_serving()
    assert not any(host.exists(JOURNAL) or host.exists("/run/keelson/hold.json") for host in lab.hosts)


def test_a_run_of_the_earlier_release_killed_during_a_restart_is_finished_by_the_next(lab):
    cp2 = lab["cp2"]
    before = cp2.read(MANIFEST)
    play = lab.start(ENDPOINTS, env=earlier_release())
    wait_until(lambda: cp2.read(MANIFEST) != before, "cp2's restart to begin", timeout=300)
    play.kill()
    cp2.run("kill -KILL $(pgrep -f '^[.]/keelson-')")
    assert cp2.exists(JOURNAL)

    assert lab.play(ENDPOINTS).changed == {"cp1", "cp2", "cp3"}
    assert [sorted(each) for each in lists(lab)] == [urls(lab, "cp1", "cp2", "cp3")] * 3
    assert flag(lab["cp3"], "etcd-servers-overrides").count("https") == 3
    assert not cp2.exists(JOURNAL)
    assert not lab.play(ENDPOINTS).changed


def test_a_control_plane_that_joins_gets_the_members_of_today(lab):
    cluster, host = Cluster(lab["cp1"]), lab["cp3"]
    old = stored(cluster, "kubeadm-config").replace(url_of(lab["cp2"], 2379), "https://10.77.0.99:2379")
    patch = yaml.safe_dump({"data": {"ClusterConfiguration": old}})
    cluster.kubectl("patch", "configmap", "kubeadm-config", "--namespace=kube-system", f"--patch={patch}")
    inventory = members(lab, "cp1", "cp2")
    retire(lab, host)
    lab.play("keelson.kube.etcd_certs", inventory=inventory)
    join(lab, host, inventory=inventory)
    assert_joined(cluster, host)
    assert sorted(flag(host, "etcd-servers").split(",")) == urls(lab, "cp1", "cp2")
