"""The lab keeps the promises that the other scenarios rely on."""

from pathlib import Path

import pytest

from lab import Etcd, Lab, Platform, wait_until
from lab.ssh import PASSWORD

RAW = """
- hosts: all
  gather_facts: false
  tasks:
    - raw: "{{ script | default('true') }}"
"""


def test_each_host_has_its_own_files_until_it_is_wiped(lab):
    for folder in ("/etc", "/root", "/home", "/var", "/tmp"):
        lab["w1"].write(f"{folder}/only-on-w1", "x")
        assert lab["w1"].read(f"{folder}/only-on-w1") == "x"
        assert not lab["w2"].exists(f"{folder}/only-on-w1")
        assert not Path(f"{folder}/only-on-w1").exists()
    lab.wipe("w1")
    assert not lab["w1"].exists("/etc/only-on-w1")
    assert lab.play(RAW).changed == {"first", "w1", "w2"}


def test_hosts_reach_each_other_and_the_bridge_has_no_other_link(lab):
    for address in (lab["w2"].address, lab["w2"].address6):
        lab["w1"].run(f"nc -z -w 5 {address} 22")
    bridge = (lab.folder / "bridge.pid").read_text()
    routes = Path(f"/proc/{bridge}/net/route").read_text().splitlines()[1:]
    assert {route.split()[0] for route in routes} == {"bridge0"}


def test_sessions_and_cpu_are_counted(lab):
    sessions, cpu = lab.sessions(), lab.cpu_seconds()
    lab.play(RAW)
    assert lab.sessions() - sessions == 3
    assert lab.cpu_seconds() > cpu


def test_a_host_can_be_unplugged(lab):
    with lab["w1"].unreachable():
        assert lab.play(RAW, check=False).unreachable == {"w1"}
        assert lab["w2"].run("nc -z -w 1 w1 22", check=False).returncode != 0
    assert not lab.play(RAW).unreachable


@pytest.mark.parametrize(("user", "method"), [("deploy", "sudo"), ("guarded", "sudo"), ("guarded", "su")])
def test_become(lab, user, method):
    variables = {"ansible_become_password": PASSWORD, "script": "id -un"}
    result = lab.play(RAW, "-v", "--limit=w1", "-b", f"--user={user}", f"--become-method={method}", variables=variables)
    assert '"root"]' in result.output


def test_a_play_can_be_killed(lab):
    play = lab.start(RAW, "--limit=w1", variables={"script": "touch /tmp/began; sleep 60"})
    wait_until(lambda: lab["w1"].exists("/tmp/began"), "the task to begin")
    assert play.kill().recap == {}


def test_a_second_lab_runs_beside_it_and_leaves_nothing_after_a_failure(lab):
    with pytest.raises(ZeroDivisionError), Lab.temporary("second", [Platform("first")]) as second:
        second.play(RAW, variables={"script": "touch /tmp/second"})
        assert second["first"].exists("/tmp/second")
        _ = 1 / 0
    assert not lab["first"].exists("/tmp/second")
    assert not second["first"].cgroup.unified.exists()
    assert "second" not in Lab.names()


def test_a_host_boots_systemd_or_sshd_alone(lab):
    assert lab["w1"].run("systemctl is-system-running --wait").stdout == "running\n"
    with Lab.temporary("bare", [Platform("bare", init="sshd")]) as bare:
        assert bare.play(RAW).changed == {"bare"}
        assert not bare["bare"].exists("/run/systemd/system")


def test_two_etcd_clusters_run_side_by_side(lab, etcd, etcd_events):
    lab.play("keelson.kube.etcd_certs")
    etcd.settings["LISTEN_CLIENT_HTTP_URLS"] = "https://{address}:2381"
    etcd.start()
    etcd_events.start()
    etcd_events.ctl("put", "key", "event")
    assert [cluster.ctl("get", "key").stdout for cluster in (etcd, etcd_events)] == ["", "key\nevent\n"]
    for port in (2379, 2380, 2381, 2382, 2383):
        lab["w1"].run(f"nc -z -w 5 first {port}")


def test_a_member_with_no_quorum_is_still_starting_and_can_be_stopped(lab, etcd):
    lab.play("keelson.kube.etcd_certs")
    first = lab["first"]
    Etcd([first, lab["w1"]]).launch(first)
    wait_until(lambda: first.run("nc -z first 2380", check=False).returncode == 0, "etcd to listen")
    assert first.run("systemctl is-active etcd", check=False).stdout == "activating\n"
    etcd.stop()
    assert first.run("pidof etcd", check=False).stdout == ""
