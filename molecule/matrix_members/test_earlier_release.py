"""The earlier release is stopped in the middle of a job. This one honours its hold, and finishes from its files."""

import signal

import pytest

from support.advice import words
from support.certs import DIR
from support.earlier import earlier_release
from support.membership import DATA, MEMBERS, RESTORE

ROTATE = "keelson.kube.etcd_rotate_ca"
JOURNAL = "/etc/.keelson-etcd-members.json"


def cut_short(members, playbook, at, **variables):
    running = members.lab.start(playbook, inventory=members.inventory(), variables=variables, env=earlier_release())
    running.wait_for(at)
    running.send(signal.SIGSTOP)
    refused = members.start(ROTATE, "--check").wait(check=False)
    running.kill()
    assert f"the cluster is held by {playbook}, which" in words(refused.output)


@pytest.mark.parametrize("at", [": stop etcd on e1)", ": put the restored data in place on e1)", ": start etcd on e2)"])
def test_its_restore(lab, found, at):
    members = found("e1", "e2")
    members.ctl("put", "wanted", "back")
    _, snapshot = members.snapshot()
    members.ctl("del", "wanted")
    variables = {"etcd_restore_snapshot": snapshot, "etcd_restore_confirm": True}
    cut_short(members, RESTORE, at, **variables)
    members.play(RESTORE, **variables)
    members.assert_match()
    for name in members.names:
        assert members.ctl("get", "wanted", through=name) == "wanted\nback\n"
        assert len(list(lab[name].path(DATA).glob("member.before-restore-*"))) == 1


def test_its_removal_of_a_member(lab, found):
    members = found("e1", "e2", "e3")
    lab["e1"].run("systemctl enable etcd")
    members.names.remove("e1")
    cut_short(members, MEMBERS, " from etcd)", etcd_members_remove="e1")
    assert any(host.exists(JOURNAL) for host in lab.hosts)
    members.converge()
    assert lab["e1"].run("systemctl is-active etcd || systemctl is-enabled etcd", check=False).returncode != 0
    assert not any(host.exists(JOURNAL) for host in lab.hosts)


def test_its_rotation(lab, found):
    members = found("e1", "e2", "e3")
    members.play("keelson.kube.etcd_certs")
    old = lab["e1"].read(f"{DIR}/ca.pem")
    cut_short(members, ROTATE, "Restart one host at a time in stage 2 of 4")
    assert "stage 1 of 4" not in members.play(ROTATE).output
    members.assert_match()
    assert old not in lab["e1"].read(f"{DIR}/ca.pem")
    assert members.play("keelson.kube.etcd_certs").changed == set()
