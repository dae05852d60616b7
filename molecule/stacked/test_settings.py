"""kubespray's settings for a node, and what is found out before a join."""

import pytest
import yaml

from lab import Cluster
from support.joining import PLAYBOOK, join, retire, secrets, snapshot

ROUTE_REFLECTOR = {"key": "node-role.kubernetes.io/calico-rr", "effect": "NoSchedule"}


@pytest.fixture(scope="module")
def cluster(lab):
    return Cluster(lab["cp1"])


def own_taints(node):
    """Less those that Kubernetes sets while a Node is not Ready."""
    return [taint for taint in node["spec"].get("taints", []) if not taint["key"].startswith("node.kubernetes.io/")]


def test_a_disabled_kubelet_is_enabled_on_a_host_that_has_joined(lab):
    worker = lab["w1"]
    assert [host.run("systemctl is-enabled kubelet").stdout for host in lab.hosts] == ["enabled\n"] * 3
    worker.run("systemctl disable kubelet")
    assert join(lab, worker, args=("--check",)).changed == {"w1"}
    assert join(lab, worker).changed == {"w1"}
    assert worker.run("systemctl is-enabled kubelet").stdout == "enabled\n"


def test_labels_and_taints_converge_on_a_node_that_has_joined(lab, cluster):
    # As kubespray's own roles apply them.
    cluster.kubectl("label", "node", "w1", "theirs=kept", "zone=old", "fast=True", "rack=7")
    cluster.kubectl("taint", "node", "w1", "theirs=kept:NoSchedule", "gpu=old:NoSchedule", "spot=:PreferNoSchedule")
    inventory = lab.inventory()
    inventory.host_vars = {host.name: {"ip": host.address} for host in lab.hosts}
    inventory.host_vars["w1"] |= {
        "node_labels": {"zone": "old", "fast": True, "rack": 7},
        "node_taints": ["gpu=old:NoSchedule", "spot=:PreferNoSchedule"],
    }
    sessions = lab.sessions()
    result = lab.play(PLAYBOOK, inventory=inventory)
    assert (result.changed, lab.sessions() - sessions) == (set(), 3)

    inventory.host_vars["w1"] |= {
        "node_labels": {"zone": "new", "node-role.kubernetes.io/worker": ""},
        "node_taints": ["gpu=new:NoSchedule"],
    }
    assert join(lab, lab["w1"], inventory=inventory, args=("--check",)).changed == {"w1"}
    assert cluster.nodes()["w1"]["metadata"]["labels"]["zone"] == "old"
    assert join(lab, lab["w1"], inventory=inventory).changed == {"w1"}
    node = cluster.nodes()["w1"]
    wanted = {"theirs": "kept", "zone": "new", "rack": "7", "node-role.kubernetes.io/worker": ""}
    assert wanted.items() <= node["metadata"]["labels"].items()
    assert {taint["key"]: taint.get("value") for taint in own_taints(node)} == {
        "theirs": "kept",
        "gpu": "new",
        "spot": None,
    }
    assert not join(lab, lab["w1"], inventory=inventory).changed


THEN_SHOW_ADDRESSES = """
    - hosts: all
      gather_facts: false
      roles: [{role: keelson.kube.kubeadm_join, tags: [theirs]}]
      tasks:
        - {debug: {msg: "w1 is at {{ hostvars.w1.main_ip }}"}, run_once: true, tags: always}
    """


def test_a_worker_with_no_address_is_asked_in_the_session_that_inspects_it(lab):
    sessions = lab["w1"].sessions()
    result = lab.play(THEN_SHOW_ADDRESSES)
    assert (result.changed, lab["w1"].sessions() - sessions) == (set(), 1)
    assert f"w1 is at {lab['w1'].address}" in result.output
    assert f"w1 is at {lab['w1'].address}" in lab.play(THEN_SHOW_ADDRESSES, "--tags=facts").output


def test_a_host_that_is_down_still_gets_the_facts_of_its_inventory(lab):
    inventory = lab.inventory()
    inventory.host_vars["w1"] = {"ip": "192.0.2.7"}
    with lab["w1"].unreachable(ssh_only=True):
        result = lab.play(THEN_SHOW_ADDRESSES, inventory=inventory, check=False, env={"ANSIBLE_TIMEOUT": "2"})
    assert (result.unreachable, "w1 is at 192.0.2.7" in result.output) == ({"w1"}, True)


def test_a_mistake_in_one_hosts_connection_fails_only_that_host(lab):
    inventory = lab.inventory()
    inventory.host_vars["w1"] = {"ip": lab["w1"].address, "ansible_user": "{{ typo }}"}
    assert lab.play(PLAYBOOK, inventory=inventory, check=False).failed == {"w1"}


def test_a_setting_that_uses_a_fact_sees_it(lab, cluster):
    variables = {"node_labels": {"address": "{{ mine | default('unset') }}"}, "mine": "{{ main_ip }}"}
    lab.play(THEN_SHOW_ADDRESSES, "--tags=theirs", "--limit=w1", variables=variables)
    assert cluster.nodes()["w1"]["metadata"]["labels"]["address"] == lab["w1"].address


def test_a_host_that_joined_under_its_inventory_name_keeps_it(lab):
    lab["w1"].run("hostname its-own-name")
    try:
        assert not join(lab, lab["w1"], kube_override_hostname="").changed
    finally:
        lab["w1"].run("hostname w1")


def test_a_check_fails_as_the_run_would(lab, cluster):
    worker = lab["w1"]
    retire(lab, worker)
    before = secrets(cluster)
    for cause, settings in {
        "cannot name a Node": {"kube_override_hostname": "no_underscores"},
        "cannot run kubeadm": {"bin_dir": "/nowhere"},
        "is not a taint": {"node_taints": ["gpu=true"]},
    }.items():
        for args in (("--check",), ()):
            result = join(lab, worker, args=args, check=False, **settings)
            assert (result.failed, cause in result.output) == ({"w1"}, True), result.output
    assert "--become" in join(lab, worker, args=("--check", "--user=deploy"), check=False).output
    assert (snapshot(worker), secrets(cluster)) == ("", before)


def test_a_route_reflector_joins_tainted_under_its_hostname(lab, cluster):
    worker = lab["w1"]
    retire(lab, worker)
    worker.run("hostname Its-Own-Name")
    inventory = lab.inventory().without("w1")
    inventory.groups["calico_rr"] = ["w1"]
    inventory.host_vars["w1"] = {
        "kube_override_hostname": "",
        "container_manager": "containerd",
        "node_labels": {"node-role.kubernetes.io/reflector": ""},
        "node_taints": ["apart=true:NoSchedule"],
    }

    assert join(lab, worker, inventory=inventory).changed == {"w1"}

    cluster.wait_ready("its-own-name")
    node = cluster.nodes()["its-own-name"]
    assert own_taints(node) == [ROUTE_REFLECTOR, {"key": "apart", "value": "true", "effect": "NoSchedule"}]
    assert "node-role.kubernetes.io/reflector" in node["metadata"]["labels"]
    registration = yaml.safe_load(worker.read("/etc/kubernetes/kubeadm-client.conf"))["nodeRegistration"]
    assert registration["criSocket"] == "unix:///var/run/containerd/containerd.sock"
    assert worker.run("systemctl is-enabled kubelet").stdout == "enabled\n"
    assert not join(lab, worker, inventory=inventory).changed
