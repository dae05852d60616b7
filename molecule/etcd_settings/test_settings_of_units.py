"""An external etcd whose units each get their settings in another way. Each test leaves it healthy."""

import contextlib

import pytest

from support.expiring import STATUS, status
from support.membership import DATA, ENV_FILE, MEMBERS, RESTORE, SNAPSHOT, Members

SOURCES = {"e1": "flags", "e2": "drop-in", "e3": "config file", "e4": "another file"}
DROP_INS = "/etc/systemd/system/etcd.service.d"


@pytest.fixture(scope="module")
def members(lab):
    members = Members(lab, *SOURCES)
    members.etcd.sources = SOURCES
    members.etcd.start()
    for name in SOURCES:
        lab[name].write(ENV_FILE, "ETCD_NAME=stale\nETCD_DATA_DIR=/var/lib/stale\n")  # no unit reads it
    return members


@contextlib.contextmanager
def stopped(members, name, drop_in=""):
    host = members.lab[name]
    host.write(f"{DROP_INS}/test.conf", f"[Service]\n{drop_in}\n")
    host.run("systemctl stop etcd; systemctl daemon-reload")
    try:
        yield host
    finally:
        host.run(f"rm {DROP_INS}/test.conf; systemctl daemon-reload")
        members.etcd.start(host)


def with_a_control_plane(members):
    inventory = members.inventory()
    inventory.groups["kube_control_plane"] = ["w1"]
    return inventory


def test_a_stopped_member_with_its_data_is_never_replaced(members):
    assert members.play(MEMBERS).changed == set()
    with stopped(members, "e1"):
        assert "is down, and it has data" in members.refusal(MEMBERS)


def test_data_that_the_unit_binds_from_another_folder_is_found(members):
    with stopped(members, "e2", f'BindPaths=-/none:/opt "/srv/my disk":{DATA}') as host:
        host.run(f"mv {DATA} '/srv/my disk'; mkdir {DATA}")
        try:
            said = members.refusal(MEMBERS)
        finally:
            host.run(f"mv -T '/srv/my disk' {DATA}")
    assert "is down, and it has data" in said


def test_what_cannot_be_read_is_named_and_nothing_is_advised_for_it(lab, members):
    with stopped(members, "e2", 'ExecStart=\nExecStart=/bin/sh -c "exec etcd"'):
        said = members.refusal(MEMBERS)
        assert "the unit etcd starts etcd through sh" in said
        assert "etcd_restore" not in said
        assert "etcd_members_remove" not in said
    lab["e4"].run("sed 's/^/export /' /etc/default/etcd >/etc/default/exported")
    with stopped(members, "e4", "EnvironmentFile=\nEnvironmentFile=/etc/default/exported"):
        assert "/etc/default/exported has `export` before ETCD_DATA_DIR" in members.refusal(MEMBERS)


def test_a_lost_disk_is_replaced_wherever_the_settings_are(lab, members):
    for name in ("e1", "e2", "e3"):
        before = members.ids()
        members.lose_disk(name)
        members.play(MEMBERS)
        assert members.ids()[name] != before[name]
    members.assert_match()
    assert "-initial-cluster e1=" in lab["e1"].read(f"{DROP_INS}/settings.conf")
    assert "initial-cluster-state: existing" in lab["e3"].read("/etc/etcd/etcd.yaml")
    assert {lab[name].read(ENV_FILE).count("\n") for name in SOURCES} == {2}


def test_a_snapshot_is_restored(members):
    members.ctl("put", "wanted", "back")
    _, snapshot = members.snapshot()
    members.ctl("del", "wanted")
    members.play(RESTORE, etcd_restore_snapshot=snapshot, etcd_restore_confirm=True)
    members.assert_match()
    assert members.ctl("get", "wanted") == "wanted\nback\n"


def test_the_status_sees_a_disabled_unit_and_a_full_disk(lab, members):
    lab["e1"].run("systemctl disable etcd")
    with stopped(members, "e2") as host:
        host.run(f"mv {DATA} /root/data; mount --mkdir -t tmpfs -o size=300m small {DATA}; cp -a /root/data/. {DATA}")
    found = status(lab, inventory=with_a_control_plane(members))
    assert {pair for pair in found.found if pair[0] != "w1"} == {("e1", "etcd_disabled"), ("e2", "etcd_disk_full")}
    assert found.report["etcd"]["etcd"]["healthy"] == len(SOURCES)
    lab["e1"].run(found.finding("e1", "etcd_disabled")["command"])


@pytest.mark.parametrize("playbook", [MEMBERS, SNAPSHOT, STATUS])
def test_two_names_of_one_machine_are_refused(lab, members, playbook):
    inventory = with_a_control_plane(members)
    inventory.host_vars["e2"] = {"ansible_host": "e1"}
    result = lab.play(playbook, inventory=inventory, check=False)
    assert (result.returncode, result.changed) == (2, set())
    assert "e1 and e2 are one machine" in result.output
