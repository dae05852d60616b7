"""The controller is killed after each step in turn, on a fresh cluster each time. One more run must finish the job."""

import re

from support.membership import DATA, MEMBERS, RESTORE


def after_every_step(arrange, playbook):
    """Yields each cluster, with its variables, once its run has been killed."""
    step = total = 1
    while step <= total:
        members, variables = arrange()
        running = members.start(playbook, **variables)
        running.wait_for(f"(item={step} of ")
        total = int(re.findall(rf"\(item={step} of (\d+)", running.kill().output)[0])
        print(f"killed after step {step} of {total}")
        yield members, variables
        step += 1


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
