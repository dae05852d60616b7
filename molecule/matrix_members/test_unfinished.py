"""What the other jobs make of one that is unfinished, and how the hold outlasts a reboot."""

import shlex

from support.advice import follow, judge, words
from support.certs import DIR
from support.membership import MEMBERS, RESTORE, SNAPSHOT


def test_every_job_names_a_killed_restore_and_none_crosses_it(lab, found):
    members = found("e1", "e2", "e3")
    _, snapshot = members.snapshot()
    members.ctl("put", "late", "write")
    running = members.start(RESTORE, etcd_restore_snapshot=snapshot, etcd_restore_confirm=True)
    running.wait_for(": put the restored data in place on e1)")
    running.kill()
    for name in members.names:  # as a reboot does
        lab[name].run("rm -r /run/keelson")

    first, *others = judge(members).report["findings"]
    assert (first["kind"], shlex.split(first["command"])[1]) == ("job_unfinished", RESTORE)
    assert {finding["command"] for finding in others} == {"ansible-playbook keelson.kube.cluster_status"}
    for playbook in (MEMBERS, "keelson.kube.etcd_rotate_ca", SNAPSHOT):
        result = members.start(playbook).wait(check=False)
        assert (result.returncode, result.changed) == (2, set())
        assert f"To finish it, run: {first['command']}" in words(result.output)

    confirm = "-e etcd_restore_confirm=true"
    assert confirm in members.refusal(*shlex.split(first["command"])[1:])
    follow(members, {"command": f"{first['command']} {confirm}"})
    members.assert_match()
    assert members.ctl("get", "late") == ""
    assert members.play(MEMBERS).warnings == []


def test_a_job_that_is_given_up_stands_in_the_way_no_more(found):
    members = found("e1", "e2")
    _, snapshot = members.snapshot()
    running = members.start(RESTORE, etcd_restore_snapshot=snapshot, etcd_restore_confirm=True)
    running.wait_for(": wait for etcd on e1)")
    running.kill()
    assert "-e keelson_forget_job=etcd_restore" in words(members.refusal(MEMBERS, "--check"))
    members.play(MEMBERS, keelson_forget_job="etcd_restore")
    members.play(MEMBERS)


def test_a_rotation_that_is_given_up_is_a_finding_until_it_is_finished(lab, found):
    members = found("e1", "e2", "e3")
    members.play("keelson.kube.etcd_certs")
    lab["e1"].write(f"{DIR}/ca-next.pem", lab["e1"].read(f"{DIR}/member-e1.pem"))  # which no member trusts
    assert ("cluster", "job_unfinished") not in judge(members).found
    lab["e1"].run(f"rm {DIR}/ca-next.pem")
    running = members.start("keelson.kube.etcd_rotate_ca")
    running.wait_for("Install the files of stage 2 of 4")
    running.kill()
    members.play(MEMBERS, keelson_forget_job="etcd_rotate_ca")
    cure = judge(members).finding("cluster", "job_unfinished")
    assert "stage 3 of 4" in follow(members, cure).output
    assert ("cluster", "job_unfinished") not in judge(members).found
    assert lab["e1"].read(f"{DIR}/ca.pem").count("BEGIN") == 1
