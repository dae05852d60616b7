"""Snapshots of a damaged or a large cluster, and the module."""

import json
import subprocess

import pytest

from lab import ROOT
from support.certs import DIR
from support.membership import BACKUPS, RESTORE, SNAPSHOT, fill, program

PEAK_MEMORY = """
import resource, subprocess
subprocess.run(["/root/keelson", "etcd_snapshot"], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_without_a_quorum_the_survivor_gives_the_snapshot_and_nothing_is_pruned(lab, found):
    members = found("e1", "e2", "e3")
    lab["e3"].run(f"mkdir -p {BACKUPS}; echo older > {BACKUPS}/keelson-e3-20200101T000000Z-r1.db")
    members.etcd.stop(lab["e1"], lab["e2"])
    result = members.play(SNAPSHOT, etcd_snapshot_keep=1)
    assert result.changed == {"e3"}
    assert "furthest ahead" in " ".join(result.output.split())
    assert len(list(lab["e3"].path(BACKUPS).glob("*.db"))) == 2


def test_the_module_runs_on_a_host_that_is_no_member(lab, found):
    members = found("e1")
    arguments = {
        "endpoints": members.etcd.endpoints,
        "cacert": f"{DIR}/ca.pem",
        "cert": f"{DIR}/node-w1.pem",
        "key": f"{DIR}/node-w1-key.pem",
    }
    tasks = [{"keelson.kube.etcd_snapshot": arguments}]
    playbook = json.dumps([{"hosts": "w1", "gather_facts": False, "tasks": tasks}], indent=1)
    assert (members.play(playbook, "--check").changed, lab["w1"].exists(BACKUPS)) == ({"w1"}, False)
    members.play(playbook)
    lab["w1"].run(f"etcdutl snapshot status {BACKUPS}/*.db")


def test_a_database_of_2_gb_needs_less_than_50_mb(lab, found):
    found("e1", settings={"QUOTA_BACKEND_BYTES": str(4 << 30)})
    host = lab["e1"]
    fill(host, 2048)
    host.write("/root/keelson", (ROOT / "bin/keelson").read_bytes(), 0o700)
    kilobytes = int(host.run("python3 -", stdin=PEAK_MEMORY).stdout.split()[-1])
    [snapshot] = host.path(BACKUPS).glob("*.db")
    print(f"{snapshot.stat().st_size >> 20} MB were saved in {kilobytes >> 10} MB of memory")
    assert snapshot.stat().st_size > 2 << 30
    assert kilobytes < 50 << 10


def test_nothing_is_pruned_for_a_new_cluster_that_has_overtaken_the_old_under_its_id(lab, found):
    members, host = found("e1"), lab["e1"]
    members.ctl("put", "identity", "old")
    cluster = members.ask("get", "identity")["header"]["cluster_id"]
    _, good = members.snapshot()
    members.etcd.destroy()
    members.etcd.start()
    for _ in range(3):
        members.ctl("put", "identity", "new")
    assert members.ask("get", "identity")["header"]["cluster_id"] == cluster
    predicted = members.start(SNAPSHOT, "--check", etcd_snapshot_keep=1).wait(check=False)
    assert (predicted.returncode, "taken for another cluster" in predicted.output) == (2, True)
    assert not list(host.path(BACKUPS).glob("*-suspect.db"))
    assert members.start(SNAPSHOT, etcd_snapshot_keep=1).wait(check=False).returncode != 0
    assert host.exists(good)

    members.play(RESTORE, etcd_restore_snapshot=good, etcd_restore_confirm=True)
    members.snapshot(etcd_snapshot_keep=1)
    assert not host.exists(good)
    assert len(list(host.path(BACKUPS).glob("*-suspect.db"))) == 1


@pytest.mark.parametrize("version", ["3.4", "3.6"])
def test_a_snapshot_under_an_alarm_names_it_and_goes_to_kubesprays_folder(lab, found, version):
    members = found("e1", program=program(version), settings={"QUOTA_BACKEND_BYTES": "65536"})
    assert members.ctl("put", "large", "x" * 100_000) is None
    result = members.play(SNAPSHOT, etcd_backup_prefix=f"{BACKUPS}/theirs", etcd_backup_retention_count=3)
    assert "ALARM NOSPACE" in " ".join(result.output.split())
    assert "etcd_backup_retention_count" in result.output
    assert len(list(lab["e1"].path(f"{BACKUPS}/theirs/etcd").glob("*.db"))) == 1


def words(output):
    return " ".join(output.split())


def test_nothing_is_pruned_unless_the_copy_reaches_the_controller(lab, found, tmp_path):
    members = found("e1")
    host, old = members.snapshot()
    fetching = {"etcd_snapshot_keep": 1, "etcd_snapshot_fetch_dir": str(tmp_path)}
    subprocess.run(["mount", "-t", "tmpfs", "-o", "ro,size=1m", "none", tmp_path], check=True)
    try:
        for args in (["--check"], []):
            output = words(members.refusal(SNAPSHOT, *args, **fetching))
            assert f"on the controller, cannot write in {tmp_path}: read-only file system" in output
        subprocess.run(["mount", "-o", "remount,rw", tmp_path], check=True)
        assert "has 1 MB free" in words(members.refusal(SNAPSHOT, "--check", **fetching))
    finally:
        subprocess.run(["umount", tmp_path], check=True)

    late = members.start(SNAPSHOT, **{**fetching, "etcd_snapshot_fetch_dir": str(tmp_path / "copies")})
    late.wait_for("(item=plan)")
    (tmp_path / "copies").write_text("in the way")
    assert late.wait(check=False).returncode != 0
    assert (host.exists(old), len(list(host.path(BACKUPS).glob("*.db")))) == (True, 2)

    _, new = members.snapshot(**fetching)
    [kept] = host.path(BACKUPS).glob("*.db")
    assert (tmp_path / kept.name).read_bytes() == host.read_bytes(new)


def test_a_read_only_folder_is_passed_over_and_a_killed_runs_file_takes_no_room(lab, found):
    members, host = found("e1", "e2"), lab["e1"]
    host.run(f"mkdir -p {BACKUPS}; mount -t tmpfs -o ro,size=300m none {BACKUPS}")
    try:
        predicted = members.play(SNAPSHOT, "--check")
        assert (predicted.changed, "read-only file system" in words(predicted.output)) == ({"e2"}, True)
        assert members.snapshot()[0].name == "e2"

        host.run(f"mount -o remount,rw {BACKUPS}; fallocate -l 60M {BACKUPS}/.keelson-killed.tmp")
        assert members.play(SNAPSHOT, "--check").changed == {"e1"}
        assert members.snapshot()[0].name == "e1"
        assert not host.exists(f"{BACKUPS}/.keelson-killed.tmp")
    finally:
        host.run(f"umount {BACKUPS}")


def test_two_fetches_into_one_directory_both_work(lab, found, tmp_path):
    members = found("e1")
    fill(lab["e1"], 20)
    plays = [members.start(SNAPSHOT, etcd_snapshot_fetch_dir=str(tmp_path)) for _ in range(2)]
    for play in plays:
        play.wait()
    taken = {path.name: path.read_bytes() for path in lab["e1"].path(BACKUPS).iterdir()}
    assert (len(taken), {path.name: path.read_bytes() for path in tmp_path.iterdir()} == taken) == (2, True)


def test_files_that_are_never_pruned_are_named(lab, found):
    members, host = found("e1"), lab["e1"]
    _, old = members.snapshot()
    strays = [f"{BACKUPS}/keelson-{name}-r1.db" for name in ("former-20200101T000000Z", "e1-29990101T000000Z")]
    for stray in strays:
        host.run(f"cp {old} {stray}")
    output = "".join(members.play(SNAPSHOT, etcd_snapshot_keep=1).output.split())
    assert all(stray in output and host.exists(stray) for stray in strays)
    assert not host.exists(old)
