"""Snapshots of a damaged or a large cluster, and the module."""

import json

import pytest

from certs import DIR
from lab import ROOT
from membership import BACKUPS, RESTORE, SNAPSHOT, program

FILL = f"""
import base64, http.client, json, os, ssl
context = ssl.create_default_context(cafile="{DIR}/ca.pem")
context.load_cert_chain("{DIR}/admin-e1.pem", "{DIR}/admin-e1-key.pem")
etcd = http.client.HTTPSConnection("127.0.0.1", 2379, context=context)
value = base64.b64encode(os.urandom(1 << 20)).decode()
for number in range(2048):
    etcd.request("POST", "/v3/kv/put", json.dumps({{"key": f"{{number:08}}", "value": value}}))
    assert b"revision" in etcd.getresponse().read()
"""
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
    host.run("python3 -", stdin=FILL)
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
    assert "taken for another cluster" in members.refusal(SNAPSHOT, "--check", etcd_snapshot_keep=1)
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
