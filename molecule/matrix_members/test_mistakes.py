"""Mistakes in the inventory, in a name or on a disk, which must cost no member and no data."""

import re
import shlex

from lab import Etcd
from support.advice import follow, judge, of_etcd, words
from support.certs import DIR
from support.membership import DATA, ENV_FILE, MEMBERS


def printed(output):
    """The command that a message has in backquotes."""
    return re.search(r"run `([^`]+)`", words(output))[1]


def test_a_word_that_means_two_members_is_refused(lab, found):
    members = found("e1", "e2", "e3")
    lab["e3"].run(f"sed -i 's/^ETCD_NAME=.*/ETCD_NAME=e2/' {ENV_FILE}; systemctl restart etcd")
    members.await_quorum()
    members.names = ["e1"]
    assert "lists e2, which is ambiguous" in words(members.refusal(MEMBERS, etcd_members_remove="e2"))
    members.play(MEMBERS, "-e", re.search(r"etcd_members_remove=[\d.,]+", members.refusal(MEMBERS))[0])
    members.assert_match()


def test_a_mistyped_name_fails_and_a_removed_one_passes(lab, found):
    members = found("e1", "e2", "e3")
    assert "the nearest names are" in words(members.refusal(MEMBERS, etcd_members_remove="ee3"))
    lab["e1"].run("systemctl stop etcd")
    members.names = ["e2", "e3", "e1"]
    with lab["e1"].unreachable():
        cure = judge(members).finding("e1", "etcd_member_unhealthy")
        members.names.remove("e1")
        follow(members, cure)
        members.assert_match()
        members.names.reverse()
        assert follow(members, cure).changed == set()


def test_a_clone_of_a_live_member_is_refused(lab, found):
    members = found("e1", "e2")
    lab["e2"].run(f"tar -C {DATA} -czf /tmp/data.tgz member")
    lab["e3"].path("/tmp/data.tgz").write_bytes(lab["e2"].read_bytes("/tmp/data.tgz"))
    lab["e3"].run(f"mkdir -p {DATA}; tar -C {DATA} -xf /tmp/data.tgz")
    lab["e3"].write(ENV_FILE, lab["e2"].read(ENV_FILE).replace("-e2", "-e3"))
    members.names = ["e1", "e3"]
    assert "one and the same member" in words(members.refusal(MEMBERS, etcd_members_remove="e2"))
    refusal = members.refusal(MEMBERS, etcd_members_remove=lab["e2"].address)
    assert "taken for a clone" in words(refusal)
    lab["e3"].run(printed(refusal))
    members.play(MEMBERS, etcd_members_remove="e2")
    members.assert_match()


def test_a_disk_that_is_not_mounted_is_not_taken_for_lost(lab, found):
    members = found("e1", "e2", "e3")
    host, before = lab["e3"], members.ids()
    host.run(f"systemctl stop etcd; mv {DATA} /srv/disk; mkdir {DATA}; echo /srv/disk {DATA} none bind >>/etc/fstab")
    try:
        assert "/etc/fstab has for /var/lib/etcd, and that is not mounted" in words(members.refusal(MEMBERS))
        host.run(judge(members).finding("e3", "etcd_disk_unmounted")["command"])
        members.etcd.wait_healthy()
        assert (members.ids(), of_etcd(judge(members))) == (before, set())
    finally:
        host.run(f"systemctl stop etcd; umount {DATA}; sed -i /srv.disk/d /etc/fstab; rm -rf /srv/disk")


def test_a_stopped_member_of_another_cluster_is_refused(lab, found):
    members = found("e1", "e2")
    other = Etcd([lab["e3"]])
    other.start()
    other.stop()
    members.names.append("e3")
    refusal = members.refusal(MEMBERS)
    assert "e3 holds the etcd data of another cluster" in words(refusal)
    lab["e3"].run(f"rm {ENV_FILE}")
    assert "e3 holds the etcd data of another cluster" in words(members.refusal(MEMBERS))
    lab["e3"].run(printed(refusal))
    members.converge()


def test_a_new_member_that_trusts_another_ca_is_refused_before_any_change(lab, found):
    members = found("e1", "e2")
    members.names.append("e3")
    right = lab["e3"].read(f"{DIR}/ca.pem")
    lab["e3"].run(f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout /dev/null -out {DIR}/ca.pem")
    assert "the certificates of e3 do not fit the members'" in words(members.refusal(MEMBERS, "--check"))
    assert "the certificates of e3 do not fit the members'" in words(members.refusal(MEMBERS))
    lab["e3"].write(f"{DIR}/ca.pem", right)
    members.converge()


def test_a_member_from_before_a_restore_joins_again(lab, found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    members.etcd.stop(lab["e2"])
    members.names = ["e1"]
    members.play("keelson.kube.etcd_restore", etcd_restore_snapshot=snapshot, etcd_restore_confirm=True)
    members.names.append("e2")
    members.converge()


def test_a_learner_that_was_left_over_comes_first(lab, found):
    members = found("e1")
    members.etcd.ctl("member", "add", "e3", "--learner", f"--peer-urls=https://{lab['e3'].address}:2380")
    members.names += ["e2", "e3"]
    members.converge(etcd_members_timeout=60)


def test_with_no_quorum_the_first_command_works(lab, found):
    members = found("e1", "e2")
    members.etcd.stop(lab["e2"])
    with lab["e2"].unreachable():
        judged = judge(members)
        assert not any(MEMBERS in shlex.split(finding["command"]) for finding in judged.report["findings"])
        members.names.remove("e2")
        assert follow(members, judged.report["findings"][0]).changed == {"e1"}
