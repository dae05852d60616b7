"""Both playbooks on an external etcd. This file runs last, since it builds the lab's cluster anew."""

import pytest

from lab import Cluster, Etcd, wait_until
from support.expiring import RENEW, served, shorten, status

QUOTA = 16 << 20


@pytest.fixture(scope="module")
def inventory(lab):
    inventory = lab.inventory()
    inventory.groups = {"kube_control_plane": ["cp1"], "etcd": ["cp1", "cp2", "cp3"], "kube_node": ["w1"]}
    inventory.group_vars["all"]["etcd_events_cluster_enabled"] = True
    return inventory


@pytest.fixture(scope="module")
def clusters(lab, inventory):
    """etcd and etcd-events, under one API server. The worker has not joined."""
    lab.wipe()
    lab.play("keelson.kube.etcd_certs", inventory=inventory)
    members = lab.group("kube_control_plane")
    main, events = Etcd(members), Etcd(members, unit="etcd-events", settings={"QUOTA_BACKEND_BYTES": str(QUOTA)})
    events.launch()
    main.start()
    Cluster(lab["cp1"]).init(main)
    events.wait_healthy()
    return main, events


def test_site_ends_with_the_findings_as_warnings(lab, inventory, clusters):
    shorten(lab["cp1"], "72h", "apiserver")
    result = lab.play("keelson.kube.site", inventory=inventory)
    assert any("cp1: the certificate in /etc/kubernetes/ssl/apiserver.crt ends" in line for line in result.warnings)


def test_a_due_certificate_is_renewed(lab, inventory, clusters):
    shorten(lab["cp1"], "72h", "apiserver", "controller-manager.conf")
    assert lab.play(RENEW, inventory=inventory, variables={"kube_cert_validity_period": "2400h"}).changed == {"cp1"}
    assert "will not expire" in served(lab["cp1"], 6443, f"-checkend {99 * 24 * 3600}")
    assert "will expire" in served(lab["cp1"], 6443, f"-checkend {101 * 24 * 3600}")
    assert not lab.play(RENEW, inventory=inventory).changed
    Cluster(lab["cp1"]).wait_ready("cp1", "w1")
    healthy = status(lab, inventory=inventory)
    assert (healthy.found, sorted(healthy.report["etcd"])) == (set(), ["etcd", "etcd-events"])


def test_members_that_differ_from_the_inventory(lab, inventory, clusters):
    changed = inventory.without("cp3")
    changed.groups["etcd"].append("w1")
    assert status(lab, inventory=changed).found == {
        ("w1", "etcd_member_missing"),
        ("cp3", "etcd_member_left_over"),
        ("cp1", "stale_etcd_servers"),
        ("cluster", "stale_config_map"),
    }


def test_a_learner_that_was_never_started(lab, inventory, clusters):
    main, _ = clusters
    changed = inventory.without()
    changed.groups["etcd"].append("w1")
    added = main.ctl("member", "add", "w1", "--learner", f"--peer-urls=https://{lab['w1'].address}:2380")
    try:
        found = status(lab, inventory=changed, variables={"etcd_events_cluster_enabled": False})
    finally:
        main.ctl("member", "remove", added.stdout.split()[1])
    assert found.found == {("w1", "etcd_learner")}


def test_a_database_that_fills_up(lab, inventory, clusters):
    _, events = clusters
    lab["cp1"].run("head -c 1000000 /dev/zero | tr '\\0' x >/tmp/value")
    put = events.ctl("version").args[-1].removesuffix("version") + "put key </tmp/value"
    lab["cp1"].run(f"for _ in $(seq 9); do {put}; done")
    found = status(lab, inventory=inventory, variables={"cluster_status_warn_quota_percent": 50})
    assert found.found == {(host, "etcd_nearly_full") for host in ("cp1", "cp2", "cp3")}
    assert "Finished defragmenting" in lab["cp2"].run(found.finding("cp2", "etcd_nearly_full")["command"]).stdout
    wait_until(lambda: lab["cp1"].run(put, check=False).returncode != 0, "the quota to be reached")
    kinds = {kind for _, kind in status(lab, inventory=inventory).found}
    assert kinds - {"etcd_nearly_full"} == {"etcd_alarm"}


def test_a_stopped_member_and_then_no_quorum(lab, inventory, clusters):
    main, _ = clusters
    variables = {"etcd_events_cluster_enabled": False}
    main.stop(lab["cp3"])
    assert status(lab, inventory=inventory, variables=variables).found == {("cp3", "etcd_member_unhealthy")}
    main.stop(lab["cp2"])
    assert status(lab, inventory=inventory, variables=variables).found >= {
        ("cluster", "etcd_down"),
        ("cp2", "etcd_member_unhealthy"),
        ("cp3", "etcd_member_unhealthy"),
    }
