"""The guides, one after another on one cluster. The scenarios story and kubespray carry out the rest."""

import pytest
import yaml

from lab import Cluster, Etcd, programs
from support.certs import DIR, make_company_ca
from support.expiring import served, shorten
from support.guides import Guide, blocks, section
from support.membership import BACKUPS, DATA

SPARE = ("e4", "cp2", "w2")


@pytest.fixture(scope="module")
def usual(lab):
    """The inventory of five hosts with which each guide begins."""
    inventory = lab.inventory().without(*SPARE)
    programs.etcdutl()
    lab.play("keelson.kube.etcd_certs", inventory=inventory)
    etcd = Etcd(lab.group("etcd")[:3])
    etcd.start()
    Cluster(lab["cp1"]).init(etcd)
    lab.play("keelson.kube.kubeadm_join", inventory=inventory)
    Cluster(lab["cp1"]).wait_ready("cp1", "w1")
    return inventory


def plus(lab, host):
    return lab.inventory().without(*(name for name in SPARE if name != host))


def members(lab):
    listing = Etcd([lab["e1"]]).ctl("member", "list").stdout
    return sorted(line.split(", ")[2] for line in listing.splitlines())


def test_first_steps_change_nothing(lab, usual):
    guide = Guide(lab, "first-steps")
    for heading in ("See how the inventory is read", "See what a run would change", "See the whole cluster"):
        assert guide.follow(heading, usual).changed == set()


@pytest.mark.parametrize(("host", "kind"), [("w2", "worker"), ("cp2", "control-plane host")])
def test_a_node_comes_and_goes(lab, usual, host, kind):
    guide, cluster = Guide(lab, "add-or-remove-a-host"), Cluster(lab["cp1"])
    guide.follow(f"Add a {kind}", plus(lab, host))
    cluster.wait_ready(host)
    guide.follow(f"Remove a {kind}", plus(lab, host))
    guide.follow("After a removal", usual)
    assert sorted(cluster.nodes()) == ["cp1", "w1"]


def test_a_member_comes_and_goes(lab, usual):
    guide = Guide(lab, "add-or-remove-a-host")
    guide.follow("Add an etcd member", plus(lab, "e4"))
    assert members(lab) == ["e1", "e2", "e3", "e4"]
    guide.follow("Remove an etcd member", usual)
    guide.follow("After a removal", usual)
    assert members(lab) == ["e1", "e2", "e3"]


def test_a_dead_disk(lab, usual):
    guide = Guide(lab, "dead-disk")
    lab["e2"].run(f"systemctl stop etcd; rm -rf {DATA} {DIR}")
    for heading in ("See what is wrong", "Replace the member", "Check"):
        guide.follow(heading, usual)
    assert Etcd([lab["e2"]]).healthy(lab["e2"])


def test_certificates_near_their_end(lab, usual):
    guide = Guide(lab, "expiring-certificates")
    shorten(lab["cp1"], "72h", "apiserver")
    for heading in ("Find out which are due", "Renew the control plane's", "Renew an external etcd's", "Check"):
        guide.follow(heading, usual)
    assert "will not expire" in served(lab["cp1"], 6443, "-checkend", str(300 * 86400))


def test_a_leaked_key_is_worthless_afterwards(lab, usual):
    guide, worker = Guide(lab, "leaked-key"), lab["w1"]
    leaked = worker.read(f"{DIR}/node-w1-key.pem")
    worker.run(f"cp -a {DIR} /root/leaked")
    rotation = guide.follow("Replace the CA", usual)
    assert len(rotation.output.splitlines()) < 260
    assert worker.read(f"{DIR}/node-w1-key.pem") != leaked
    ask = f"etcdctl --endpoints={lab['e1'].address}:2379 --cacert={DIR}/ca.pem endpoint health"
    for folder, status in ((DIR, 0), ("/root/leaked", 1)):
        pair = f"--cert={folder}/node-w1.pem --key={folder}/node-w1-key.pem"
        assert worker.run(f"{ask} {pair}", check=False).returncode == status
    guide.follow("Check", usual)


def test_a_ca_of_your_own(lab, usual):
    guide = Guide(lab, "your-own-ca")
    make_company_ca(lab["e1"])
    guide.follow("On a running cluster", usual)
    settings = yaml.safe_load("\n".join(blocks(section(guide.page, "Keep it in the inventory"), "yaml")))
    usual.group_vars["all"] |= settings
    assert guide.follow("Keep it in the inventory", usual).changed == set()
    assert lab["w1"].read(f"{DIR}/ca.pem") == lab["e1"].read("/root/ca/issuing.pem")


def test_what_awx_schedules(lab, usual):
    guide = Guide(lab, "awx-schedules")
    assert guide.follow("Try both jobs by hand", usual).changed == {"e1"}


def test_a_lost_quorum(lab, usual):
    guide, cluster = Guide(lab, "lost-quorum"), Cluster(lab["cp1"])
    cluster.kubectl("create", "configmap", "kept")
    for name in ("e2", "e3"):
        lab[name].destroy()
    guide.follow("See what is wrong", usual)
    left = usual.without("e2", "e3")
    guide.follow("Save what survives", left)
    newest = max(lab["e1"].path(BACKUPS).glob("*[0-9].db"))
    guide.follow("Restore", left, {"NAME.db": newest.name})
    assert cluster.get("configmap", "kept")
    lab.wipe("e4")
    left.groups["etcd"].append("e4")
    guide.follow("Grow again", left)
    guide.follow("Check", left)
    assert members(lab) == ["e1", "e4"]
