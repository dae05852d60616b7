"""The controller is killed after each step in turn, on a fresh cluster each time. One more run must finish the job."""

import functools
import itertools
import re

from lab import wait_until
from support.membership import DATA, MEMBERS, RESTORE


def after_every_step(arrange, playbook):
    """Yields each cluster, with its variables, once its run has been killed."""
    for done in itertools.count(1):
        members, variables = arrange()
        running = members.start(playbook, **variables)
        wait_until(functools.partial(has_come_to, running, done), f"step {done}", every=0.02)
        is_last = "release the hold" in running.kill().output
        print(f"killed after step {done}")
        yield members, variables
        if is_last:
            return


def has_come_to(running, step):
    """The hold's own steps do not count."""
    output = running.output
    return "release the hold" in output or len(re.findall(r"\(item=\d+ of (?!.* the hold on )", output)) >= step


def test_replacing_a_wiped_member(found):
    def arrange():
        members = found("e1", "e2", "e3")
        members.lose_disk("e1")
        return members, {}

    for members, variables in after_every_step(arrange, MEMBERS):
        members.converge(**variables)


def test_removing_a_live_member(lab, found):
    def arrange():
        members = found("e1", "e2", "e3")
        lab["e1"].run("systemctl enable etcd")
        members.names.remove("e1")
        return members, {"etcd_members_remove": ["e1"]}

    for members, variables in after_every_step(arrange, MEMBERS):
        members.converge(**variables)
        assert lab["e1"].run("systemctl is-active etcd || systemctl is-enabled etcd", check=False).returncode != 0


def test_restoring(lab, found):
    def arrange():
        members = found("e1", "e2")
        members.ctl("put", "wanted", "back")
        _, snapshot = members.snapshot()
        members.ctl("del", "wanted")
        return members, {"etcd_restore_snapshot": snapshot, "etcd_restore_confirm": True}

    for members, variables in after_every_step(arrange, RESTORE):
        members.play(RESTORE, **variables)
        members.assert_match()
        for name in members.names:
            assert members.ctl("get", "wanted", through=name) == "wanted\nback\n"
            assert len(list(lab[name].path(DATA).glob("member.before-restore-*"))) == 1
