"""Members whose data differs, and alarms. Each cure is the command that the status prints."""

import time

import pytest

from lab import Etcd, wait_until
from support.advice import follow, judge, of_etcd, words
from support.certs import DIR
from support.membership import BACKUPS, DATA, MEMBERS, SNAPSHOT, program

VERSIONS = ["3.4", "3.5", "3.6"]
ROTATE = "keelson.kube.etcd_rotate_ca"


def keys(members):
    return [members.ask("get", "--prefix", "real", through=name).get("count", 0) for name in members.names]


def damage(members, name):
    """Change a value in one member's database. Its revision and its number of keys stay those of the others."""
    members.ctl("put", "damaged", "goodvalue")
    wait_until(lambda: b"goodvalue" in members.lab[name].read_bytes(f"{DATA}/member/snap/db"), "the write")
    members.lab[name].run(f"systemctl stop etcd; sed -i s/goodvalue/evilvalue/g {DATA}/member/snap/db")
    members.etcd.launch(members.lab[name])
    wait_until(lambda: members.ctl("get", "damaged", through=name) == "damaged\nevilvalue\n", "the damage")


def test_two_members_that_started_empty_are_found_and_replaced(lab, found):
    members = found("e1", "e2", "e3")
    for n in range(21):
        members.ctl("put", f"real{n}", "value")
    host, good = members.snapshot()
    members.etcd.stop(lab["e3"], lab["e1"], lab["e2"])
    for name in ("e1", "e2"):
        lab[name].run(f"rm -rf {DATA}")
    members.etcd.start(lab["e1"], lab["e2"])
    for _ in range(40):  # the log passes e3's, and the revision stays
        members.ctl("del", "nothing", through="e1")
    members.etcd.start(lab["e3"])
    assert keys(members) == [0, 0, 21]

    judged = judge(members)
    assert of_etcd(judged) == {("cluster", "etcd_data_differs")}
    assert "21 keys at revision 22 on e3; 0 keys at revision 1 on e1, e2" in words(members.refusal(MEMBERS))
    assert "hold different data" in words(members.refusal(MEMBERS, etcd_members_replace="e1"))
    assert "hold different data" in words(members.start(ROTATE).wait(check=False).output)

    saving = members.start(SNAPSHOT, etcd_snapshot_keep=1).wait(check=False)
    assert (saving.returncode, "hold different data" in words(saving.output)) == (2, True)
    assert host.exists(good)
    assert len(list(host.path(BACKUPS).glob("*-r22-suspect.db"))) == 1

    cure = judged.finding("cluster", "etcd_data_differs")
    follow(members, cure)
    members.assert_match()
    assert keys(members) == [21, 21, 21]
    assert follow(members, cure).changed == set()
    assert of_etcd(judge(members)) == set()


@pytest.mark.parametrize("version", VERSIONS)
def test_only_a_real_difference_is_a_finding(found, version):
    members = found("e1", "e2", "e3", program=program(version))

    def compact():
        members.ctl("put", "gone", "soon")
        members.ctl("compact", str(members.ask("del", "gone")["header"]["revision"]))

    members.ctl("put", "kept", "value")
    compact()
    members.etcd.restart(members.lab["e2"])  # it forgets the compaction's hash, which the others keep
    assert "same data" not in members.play(MEMBERS).output
    with members.writes():
        running = members.start(MEMBERS)
        for _ in range(20):
            compact()
        running.wait()

    damage(members, "e3")
    assert "run with -e etcd_members_replace=e3" in words(members.refusal(MEMBERS))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_corrupt_member_is_replaced_as_the_status_says(found, version):
    check = "CORRUPT_CHECK_TIME" if version == "3.6" else "EXPERIMENTAL_CORRUPT_CHECK_TIME"
    members = found("e1", "e2", "e3", program=program(version), settings={check: "5s"})
    damage(members, "e3")
    wait_until(lambda: "CORRUPT" in (members.ctl("alarm", "list") or ""), "the alarm")
    judged = judge(members)
    blamed = "e3" if version == "3.6" else "cluster"  # the older ones name no member
    assert of_etcd(judged) == {("cluster", "etcd_data_differs"), (blamed, "etcd_alarm")}
    assert judged.report["etcd"]["etcd"]["healthy"] == 3

    follow(members, judged.report["findings"][0])
    members.assert_match()
    assert members.ctl("get", "damaged", through="e3") == "damaged\ngoodvalue\n"
    time.sleep(6)  # etcd's next check
    assert members.ctl("put", "writes", "again")


@pytest.mark.parametrize("version", ["3.4", "3.6"])
def test_members_vote_under_an_alarm_which_outlasts_its_member(lab, found, version):
    members = found("e1", "e2", program=program(version))
    members.etcd.settings["QUOTA_BACKEND_BYTES"] = "1"
    members.etcd.stop(lab["e2"])
    members.etcd.launch(lab["e2"])
    wait_until(
        lambda: not members.ctl("put", "k", "v", through="e2") and members.ctl("alarm", "list"), "the alarm of e2"
    )
    said = words(members.refusal(MEMBERS))
    assert "2 of 2 voting members are healthy" in said
    assert "takes no writes under the alarm NOSPACE" in said
    assert "restore" not in said
    assert "the alarm NOSPACE" in words(members.start(ROTATE).wait(check=False).output)

    members.names.remove("e2")
    assert "alarm NOSPACE" in words(members.start(MEMBERS, etcd_members_remove="e2").wait(check=False).output)
    assert list(members.ids()) == ["e1"]
    judged = judge(members)
    assert of_etcd(judged) == {("cluster", "etcd_alarm")}
    lab["e1"].run(judged.finding("cluster", "etcd_alarm")["command"])
    assert members.ctl("put", "writes", "again")


def test_a_learner_is_no_live_member_for_an_api_server(lab, found):
    members = found("e1", "e2")
    damage(members, "e2")
    learner = f"--peer-urls=https://{lab['e3'].address}:2380"
    wait_until(lambda: members.ctl("member", "add", "e3", "--learner", learner), "etcd to take a learner")
    Etcd(lab.group("etcd"), settings={"INITIAL_CLUSTER_STATE": "existing"}).launch(lab["e3"])
    wait_until(lambda: members.ctl("endpoint", "status", through="e3"), "the learner")
    members.names.append("e3")
    servers = ",".join(f"https://{lab[name].address}:2379" for name in ("e2", "e3"))
    files = f"--etcd-cafile={DIR}/ca.pem, --etcd-certfile={DIR}/node-w1.pem, --etcd-keyfile={DIR}/node-w1-key.pem"
    manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
    command = f"[kube-apiserver, '--etcd-servers={servers}', {files}]"
    lab["w1"].write(manifest, f"spec: {{containers: [{{command: {command}}}]}}")
    inventory = members.inventory()
    inventory.groups["kube_control_plane"] = ["w1"]
    try:
        result = lab.play(MEMBERS, inventory=inventory, variables={"etcd_members_replace": "e2"}, check=False)
    finally:
        lab["w1"].run(f"rm {manifest}")
    assert "the API server on w1 would have no live voter" in words(result.output)
    assert len(members.ask("member", "list", through="e1")["members"]) == 3
