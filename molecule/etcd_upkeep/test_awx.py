"""The templates for an external etcd's upkeep, on a cluster of their own."""

import pytest

from lab import Etcd
from support.awx import Awx
from support.membership import BACKUPS, Members


@pytest.fixture
def members(lab):
    members = Members(lab, "e1", "e2", "e3")
    members.etcd.start()
    yield members
    Etcd(lab.group("etcd")).destroy()
    for host in lab.group("etcd"):
        host.run(f"rm -rf {BACKUPS} /etc/.keelson-* /run/keelson /var/lib/keelson")


def test_the_templates_save_restore_and_mend(members, tmp_path):
    launch = Awx(members.lab, tmp_path, members.inventory()).launch
    status, artifacts = launch("etcd snapshot, save")
    assert status == "successful"
    members.ctl("put", "later", "lost")
    answers = {"etcd_restore_snapshot": artifacts["etcd_snapshot"]["path"]}
    assert launch("etcd snapshot, restore", **answers)[0] == "failed"
    assert launch("etcd snapshot, restore", etcd_restore_confirm="true", **answers)[0] == "successful"
    assert members.ctl("get", "later") == ""
    members.lose_disk("e2")
    assert launch("etcd members, follow the inventory")[0] == "successful"
    members.assert_match()
