"""A stacked etcd."""

from support.membership import MEMBERS
from support.restoring import assert_a_deleted_object_comes_back


def test_etcd_members_only_reports(lab):
    result = lab.play(MEMBERS)
    assert (result.changed, result.warnings) == (set(), [])
    assert "2 of 2 voting members are healthy" in result.output


def test_a_restore_that_is_killed_between_two_members_data(lab):
    assert_a_deleted_object_comes_back(lab, kill_after=": put the restored data in place on cp1)")
