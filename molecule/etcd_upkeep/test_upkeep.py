"""One external etcd through its life. Each test goes on from where the one before has left it."""

import re
import stat

import pytest

from lab import ANSIBLES, wait_until
from support.membership import BACKUPS, DATA, ENV_FILE, MEMBERS, RESTORE, SNAPSHOT, Members


@pytest.fixture(scope="module")
def members(lab):
    members = Members(lab, "e1")
    members.etcd.start()
    return members


def test_a_host_with_no_etcd_installed_fails_before_any_change(lab, members):
    members.names = ["e1", "e2", "e3"]
    lab["e3"].run("mv /usr/local/bin/etcd /root")
    try:
        assert "/usr/local/bin/etcd, which is missing" in members.refusal(MEMBERS)
    finally:
        lab["e3"].run("mv /root/etcd /usr/local/bin")


def test_one_member_grows_to_three_as_check_mode_predicts(lab, members):
    own = "# Réglages\r\n" + lab["e1"].read(ENV_FILE).replace("e1", "e3").replace(lab["e1"].address, lab["e3"].address)
    lab["e3"].write(ENV_FILE, own)
    before = members.files()
    predicted = members.play(MEMBERS, "--check", "--diff")
    assert members.files() == before
    assert "add e2 to etcd as a learner" in predicted.output
    assert members.converge().changed == predicted.changed == {"e1", "e2", "e3"}
    assert len(list(lab["e1"].path(BACKUPS).glob("*-before-members.db"))) == 1
    edited = set(own.splitlines()) ^ set(lab["e3"].read(ENV_FILE).splitlines())
    assert {line.partition("=")[0] for line in edited} == {"ETCD_INITIAL_CLUSTER", "ETCD_INITIAL_CLUSTER_STATE"}
    assert lab["e2"].run("systemctl is-enabled etcd").stdout == "enabled\n"


def test_a_run_with_nothing_to_do_is_one_session_a_member(lab, members):
    members.names.reverse()  # a member is not known by its position
    before = lab.sessions()
    assert members.play(MEMBERS).changed == set()
    assert lab.sessions() - before == 3
    members.names.reverse()


def test_a_mistyped_variable_gets_a_warning_and_kubesprays_own_gets_none(members):
    variables = {"etcd_snapshot_fetchdir": "/x", "etcd_snapshot_count": 1, "etcd_snapshot_result": {"changed": True}}
    [warning] = members.play(SNAPSHOT, "--check", **variables).warnings
    assert "etcd_snapshot_fetchdir, so it has no effect. The nearest name is etcd_snapshot_fetch_dir" in warning


@pytest.mark.parametrize("version", ["2.14", "2.20"])
def test_a_role_leaves_its_variable_and_can_be_skipped(lab, members, version):
    playbook = """
    - hosts: etcd
      gather_facts: false
      tasks:
        - import_role: {name: keelson.kube.etcd_snapshot}
          when: false
        - include_role: {name: keelson.kube.etcd_members}
        - assert: {that: ["etcd_members.changed_hosts == []", "etcd_snapshot is not defined"]}
        - import_role: {name: keelson.kube.etcd_members}
          when: inventory_hostname != ansible_play_hosts_all[0]
    """
    result = lab.play(playbook, inventory=members.inventory(), executable=ANSIBLES[version], check=False)
    assert result.failed == set(members.names[1:])
    assert "a `when` is false for the play's first host" in result.output


def test_a_step_whose_binary_dies_stops_the_job_and_releases_the_hold(lab, members):
    members.names.append("e4")
    dying = {"etcd_members_start_command": "kill -KILL $PPID"}
    result = members.start(MEMBERS, **dying).wait(check=False)
    assert result.returncode == 2
    assert "e4: The keelson binary gave no result" in result.output
    assert "take a snapshot on e1" in result.output.partition("This was done")[2]
    assert not any(host.exists("/run/keelson/hold.json") for host in lab.hosts)
    members.names.remove("e4")
    members.converge(etcd_members_remove=lab["e4"].address)


@pytest.mark.parametrize("version", ["2.14", "2.17"])
def test_a_job_of_many_rounds_runs_and_fails_on_an_older_ansible(lab, members, version):
    def play(**variables):
        return lab.play(
            MEMBERS, inventory=members.inventory(), executable=ANSIBLES[version], variables=variables, check=False
        )

    members.lose_disk("e2")
    assert "This was done" in play(etcd_members_start_command="false", etcd_members_timeout=5).output
    assert play().returncode == 0
    members.assert_match()


def test_a_wiped_first_member_is_replaced(members):
    before = members.ids()
    members.lose_disk("e1")
    members.converge()
    assert {name for name, number in members.ids().items() if before[name] != number} == {"e1"}


def test_three_grow_to_five(members):
    members.names += ["e4", "e5"]
    assert members.converge().changed == {"e1", "e4", "e5"}


def test_five_shrink_to_three_by_the_leader_and_a_dead_member(lab, members):
    leader = members.leader()
    dead = next(name for name in members.names if name != leader)
    lab[dead].run("systemctl stop etcd")
    assert f"The member of etcd on {dead} is down, and it has data" in members.refusal(MEMBERS)
    members.names = [name for name in members.names if name not in (leader, dead)]
    with lab[dead].unreachable():
        offered = members.refusal(MEMBERS).split("etcd_members_remove=")[1].split()[0].rstrip('"}')
        assert set(offered.split(",")) == {lab[leader].address, lab[dead].address}
        with members.writes():
            members.play(MEMBERS, etcd_members_remove=[leader, lab[dead].address])
    members.assert_match()
    assert lab[leader].run("systemctl is-active etcd || systemctl is-enabled etcd", check=False).returncode != 0
    assert lab[leader].exists(f"{DATA}/member/snap/db")


def test_a_member_follows_its_host_to_a_new_address(members):
    before = members.ids()
    members.move(members.names[0])
    members.converge()
    assert members.ids() == before


def test_a_snapshot_is_private_is_fetched_and_prunes_only_its_own(members, tmp_path):
    host, old = members.snapshot()
    host.write(f"{BACKUPS}/mine.db", "the user's own")
    host, new = members.snapshot(etcd_snapshot_keep=1, etcd_snapshot_fetch_dir=str(tmp_path))
    assert (host.exists(old), host.exists(f"{BACKUPS}/mine.db")) == (False, True)
    [fetched] = tmp_path.iterdir()
    assert fetched.read_bytes() == host.read_bytes(new)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (fetched, host.path(new))} == {0o600}
    host.run(f"etcdutl snapshot status {new}")


def test_a_disk_with_no_room_gets_no_snapshot(lab, members):
    host = lab[members.names[0]]
    host.run("mount --mkdir -t tmpfs -o size=100m small /root/small")
    assert "has 100 MB free" in members.refusal(SNAPSHOT, f"--limit={host}", etcd_snapshot_dir="/root/small")
    assert list(host.path("/root/small").iterdir()) == []


def test_a_restore_brings_back_a_cluster_that_has_lost_its_quorum(lab, members):
    members.ctl("put", "wanted", "back")
    _, snapshot = members.snapshot()
    revision = members.ask("del", "wanted")["header"]["revision"]
    _, wiped, dead = members.names
    lab[wiped].run(f"systemctl stop etcd; rm -rf {DATA}")
    with lab[dead].unreachable():
        assert f"{dead}: it does not answer" in members.refusal(RESTORE, etcd_restore_snapshot=snapshot)
        members.names.remove(dead)
        preview = members.refusal(RESTORE, etcd_restore_snapshot=snapshot)
        assert "loses every change" in preview
        [off] = set(re.findall(r"-e (etcd_restore_off=\S*\d)", preview))
        assert members.address(dead) in off
        members.play(RESTORE, "-e", off, etcd_restore_snapshot=snapshot, etcd_restore_confirm=True)
    survivor = lab[members.names[0]]
    assert len(list(survivor.path(BACKUPS).glob("*-before-restore.db"))) == 1
    assert len(list(survivor.path(DATA).glob("member.before-restore-*/snap/db"))) == 1
    wait_until(lambda: "cluster ID mismatch" in lab[dead].read("/var/log/etcd.log"), "the old member to be refused")
    members.assert_match()
    assert members.ctl("get", "wanted") == "wanted\nback\n"
    assert members.ask("get", "wanted")["header"]["revision"] > revision
    assert members.play(RESTORE, etcd_restore_snapshot=snapshot, etcd_restore_confirm=True).changed == set()


def test_snapshots_are_pruned_after_a_restore_and_never_for_an_empty_cluster(lab, members):
    host, good = members.snapshot(etcd_snapshot_keep=1)
    assert host.run(f"ls {BACKUPS}/*[0-9].db").stdout.split() == [good]
    for name in members.names:
        lab[name].run(f"systemctl stop etcd; rm -rf {DATA}")
    members.names = [host.name]
    alone = f"ETCD_INITIAL_CLUSTER={host.name}=https://{members.address(host.name)}:2380\n"
    host.run(f"sed -i /^ETCD_INITIAL_CLUSTER/d {ENV_FILE}; cat >>{ENV_FILE}; systemctl start etcd", stdin=alone)
    result = members.start(SNAPSHOT, etcd_snapshot_keep=1).wait(check=False)
    assert result.returncode != 0
    assert "etcd is at revision 1, and was at" in result.output
    assert host.exists(good)
