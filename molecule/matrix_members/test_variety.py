"""Older versions of etcd, etcd-events, another cluster's etcd, and a cluster of one."""

import pytest

from lab import Etcd
from support.membership import ENV_FILE, MEMBERS, program


@pytest.mark.parametrize("version", ["3.4", "3.5"])
def test_an_older_etcd_grows_shrinks_and_gives_a_snapshot(lab, found, version):
    members = found("e1", program=program(version))
    members.names += ["e2", "e3"]
    members.converge()
    assert {status["Status"]["version"][:3] for status in members.ask("endpoint", "status")} == {version}
    leader = members.leader()
    members.names.remove(leader)
    members.converge(etcd_members_remove=[leader])
    host, snapshot = members.snapshot()
    host.run(f"etcdutl snapshot status {snapshot}")


def test_etcd_events_follows_too(lab, found):
    members = found("e1")
    Etcd([lab["e1"]], unit="etcd-events").start()
    members.names += ["e2", "e3"]
    members.converge(etcd_events_cluster_enabled=True)
    members.assert_match(ports=(2383, 2382))
    members.names.remove("e1")
    members.converge(etcd_events_cluster_enabled=True, etcd_members_remove=["e1"])
    members.assert_match(ports=(2383, 2382))


def test_a_host_that_runs_another_clusters_etcd_is_refused(lab, found):
    members = found("e1", "e2")
    Etcd([lab["e3"]]).start()
    members.names.append("e3")
    assert "two different clusters" in members.refusal(MEMBERS)


def test_a_cluster_of_one_follows_its_host_to_a_new_address(lab, found):
    members = found("e3")
    members.ctl("put", "kept", "yes")
    members.move("e3")
    members.play(MEMBERS)
    members.assert_match()
    assert members.ctl("get", "kept") == "kept\nyes\n"
    stale = [line for line in lab["e3"].read(ENV_FILE).splitlines() if lab["e3"].address + ":" in line]
    assert [line.split("=")[0] for line in stale] == ["ETCD_INITIAL_CLUSTER"]  # a member with data never reads it
