"""Restores that must leave one cluster, lose no more than was confirmed, and finish."""

import json
import re
import threading

import pytest

from lab import ROOT, wait_until
from support.advice import words
from support.guides import blocks
from support.membership import BACKUPS, DATA, ENV_FILE, MEMBERS, RESTORE, program

FORGET_PEERS = f"sed -i /^ETCD_INITIAL_CLUSTER=/d {ENV_FILE}"


def restoring(snapshot, **variables):
    return {"etcd_restore_snapshot": snapshot, "etcd_restore_confirm": True} | variables


def kill_late(members, variables):
    """The restored cluster serves, and no member has noted that the restore is finished."""
    running = members.start(RESTORE, **variables)
    running.wait_for(f": start etcd on {members.names[-1]})")
    running.kill()
    members.await_quorum()
    assert '"finished":false' in members.lab["e1"].read(f"{DATA}/keelson-restore.json")


def saved(members):
    paths = [path for name in members.names for path in members.lab[name].path(BACKUPS).glob("*-before-restore.db")]
    return [f"{BACKUPS}/{name}" for name in sorted(path.name for path in paths)]


@pytest.mark.parametrize("source", ["data", "settings", "snapshot"])
def test_a_peer_that_any_source_names_must_be_stopped(lab, found, source):
    members = found("e1", "e2", "e3") if source == "snapshot" else found("e1")
    _, snapshot = members.snapshot()
    if source != "snapshot":
        members.names = ["e1", "e2", "e3"]
        members.play(MEMBERS)
        members.ctl("put", "applied", "everywhere")
    members.etcd.stop(lab["e1"])
    lab["e1"].run(FORGET_PEERS if source == "data" else f"{FORGET_PEERS}; rm -r {DATA}")
    if source == "settings":
        lab["e1"].run(f"echo ETCD_INITIAL_CLUSTER=e2=https://{lab['e2'].address}:2380 >>{ENV_FILE}")
    members.names = ["e1"]
    assert f"e2 at {lab['e2'].address}" in members.refusal(RESTORE, **restoring(snapshot))


def test_a_silent_peer_needs_the_users_word_and_a_live_one_takes_none(lab, found):
    members = found("e1", "e2", "e3")
    _, snapshot = members.snapshot()
    members.etcd.stop(lab["e1"])
    members.names = ["e1"]
    assert "they run" in members.refusal(RESTORE, **restoring(snapshot, etcd_restore_off="e2,e3"))
    members.etcd.stop(lab["e2"])
    with lab["e3"].unreachable():
        preview = members.refusal(RESTORE, etcd_restore_snapshot=snapshot)
        assert "loses every change" in preview
        [flag] = set(re.findall(r"-e (etcd_restore_off=\S*\d)", preview))
        assert flag == f"etcd_restore_off={lab['e3'].address}"
        members.play(RESTORE, "-e", flag, **restoring(snapshot))
    members.assert_match()
    again = restoring(snapshot, etcd_restore_again=True, etcd_restore_off="e3")
    assert "they run" in members.refusal(RESTORE, **again)
    members.play(RESTORE, **again, etcd_restore_unrelated=lab["e3"].address)


def test_a_peer_that_has_come_back_keeps_a_restore_from_finishing(lab, found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    members.etcd.stop(lab["e2"])
    members.names = ["e1"]
    running = members.start(RESTORE, **restoring(snapshot))
    running.wait_for(": put the restored data in place on e1)")
    running.kill()
    lab["e2"].run("systemctl start --no-block etcd")
    wait_until(lambda: ":2380" in lab["e2"].run("ss -ltn").stdout, "the old member to listen")
    assert "they run" in members.refusal(RESTORE, **restoring(snapshot))


def test_an_unfinished_restore_that_has_lost_its_quorum_begins_anew(lab, found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    kill_late(members, restoring(snapshot))
    members.ctl("put", "late", "write")
    lab["e2"].run(f"systemctl stop etcd; rm -r {DATA}")
    members.play(RESTORE, **restoring(snapshot))
    members.assert_match()
    assert [members.ctl("get", "late", through=name) for name in members.names] == ["", ""]


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_a_snapshot_of_a_full_database_is_restored_if_its_data_fits(lab, found, version):
    members = found("e1", "e2", program=program(version), settings={"QUOTA_BACKEND_BYTES": str(2 << 20)})
    members.ctl("put", "deleted", "value")
    members.ctl("del", "deleted")
    lease = members.ctl("lease", "grant", "3600").split()[1]
    members.ctl("put", "leased", "value", f"--lease={lease}")
    last = 0
    while members.ctl("put", f"key{(last + 1) % 4}", f"{last + 1}" + "x" * 100_000):
        last += 1
    assert "NOSPACE" in members.ctl("alarm", "list")
    before = members.ask("get", "--prefix", "")["kvs"]
    _, snapshot = members.snapshot()

    lab["e2"].run(f"echo ETCD_QUOTA_BACKEND_BYTES=300000 >>{ENV_FILE}")
    assert "raise --quota-backend-bytes" in members.refusal(RESTORE, **restoring(snapshot))
    lab["e2"].run(f"sed -i '$d' {ENV_FILE}")
    members.play(RESTORE, **restoring(snapshot))
    assert members.ask("get", "--prefix", "")["kvs"] == before
    assert "leased" in members.ctl("lease", "timetolive", "--keys", lease)
    assert members.ctl("put", "large", "x" * 100_000)
    assert members.ctl("alarm", "list") == ""
    assert len({answer["HashKV"]["hash"] for answer in members.ask("endpoint", "hashkv")}) == 1


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_the_way_back_has_every_write_up_to_the_stop(found, version):
    members = found("e1", "e2", "e3", program=program(version))
    _, snapshot = members.snapshot()
    old_cluster, acknowledged, stop = members.ask("get", "any")["header"]["cluster_id"], set(), threading.Event()

    def write():
        while not stop.is_set():
            key = f"key{len(acknowledged)}"
            answer = members.ctl("put", key, "value", "--write-out=json")
            if answer and json.loads(answer)["header"]["cluster_id"] == old_cluster:
                acknowledged.add(key)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        members.play(RESTORE, **restoring(snapshot))
    finally:
        stop.set()
        writer.join()
    [way_back] = saved(members)
    members.play(RESTORE, **restoring(way_back))
    assert len(acknowledged) > 5
    assert acknowledged <= set(members.ctl("get", "--prefix", "--keys-only", "key").split())


def test_the_manuals_way_back_by_hand_after_two_restores(lab, found):
    members = found("e1", "e2")
    _, early = members.snapshot()
    members.play(RESTORE, **restoring(early))
    members.ctl("put", "late", "write")
    output = members.play(RESTORE, **restoring(early, etcd_restore_again=True)).output
    assert members.ctl("get", "late") == ""

    page = (ROOT / "docs/etcd-restore.md").read_text().partition("## Going back")[2]
    script = "\n".join(blocks(re.sub(r"(?m)^ +", "", page), "sh"))
    members.etcd.stop()
    for name, time in re.findall(r"in place on (\w+)\. The old data is now \S+-restore-(\w+)", output):
        lab[name].run(f"cd {DATA}\n{script.replace('TIME', time)}\nsystemctl start --no-block etcd")
    members.etcd.wait_healthy()
    assert members.ctl("get", "late") == "late\nwrite\n"


def test_a_restore_that_was_killed_late_begins_anew_when_asked(found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    kill_late(members, restoring(snapshot))
    members.ctl("put", "late", "write")
    members.play(RESTORE, **restoring(snapshot, etcd_restore_again=True))
    assert members.ctl("get", "late") == ""


def test_it_finishes_without_its_file_and_with_a_member_that_was_replaced(lab, found):
    members = found("e1", "e2", "e3")
    host, snapshot = members.snapshot()
    kill_late(members, restoring(snapshot))
    members.ctl("put", "late", "write")
    host.run(f"rm {snapshot}")
    members.lose_disk("e3")
    assert "Run keelson.kube.etcd_members afterwards" in words(members.play(RESTORE, **restoring(snapshot)).output)
    members.converge()
    assert members.ctl("get", "late", through="e3") == "late\nwrite\n"
    assert '"finished":true' in lab["e1"].read(f"{DATA}/keelson-restore.json")


def test_the_same_command_changes_nothing_once_the_cluster_has_grown(found):
    members = found("e1")
    _, snapshot = members.snapshot()
    members.play(RESTORE, **restoring(snapshot))
    members.names = ["e1", "e2", "e3"]
    members.converge()
    assert members.play(RESTORE, **restoring(snapshot)).changed == set()


def test_another_clusters_snapshot_needs_a_consent_of_its_own(lab, found):
    other = found("e2")
    other.ctl("put", "of", "the other")
    host, snapshot = other.snapshot()
    content = host.read_bytes(snapshot)
    members = found("e1")
    lab["e1"].write("/root/other.db", content)
    assert "seems to be of another cluster" in members.refusal(RESTORE, **restoring("/root/other.db"))
    members.play(RESTORE, **restoring("/root/other.db", etcd_restore_accept_foreign=True))
    assert members.ctl("get", "of") == "of\nthe other\n"


def test_check_mode_on_the_play_and_a_bad_timeout_change_nothing(found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    for timeout in (0, -5):
        assert "etcd_restore_timeout" in members.refusal(RESTORE, **restoring(snapshot, etcd_restore_timeout=timeout))
    before = members.files()
    play = [{"hosts": "etcd", "gather_facts": False, "check_mode": True, "roles": [RESTORE]}]
    assert "A restore would lose" in members.play(json.dumps(play, indent=1), etcd_restore_snapshot=snapshot).output
    assert members.files() == before
