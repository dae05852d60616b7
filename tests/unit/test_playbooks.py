import subprocess
from pathlib import Path

import pytest

PLAYBOOKS = sorted(path.stem for path in (Path(__file__).parents[2] / "playbooks").glob("*.yml"))


def play(name, inventory, *args):
    command = ["ansible-playbook", f"--inventory={inventory}", f"keelson.kube.{name}", *args]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("name", PLAYBOOKS)
def test_a_playbook_that_finds_none_of_its_hosts_fails_and_names_the_groups(name, tmp_path):
    (tmp_path / "hosts.ini").write_text("[masters]\nm.invalid\n")
    code, output = play(name, tmp_path / "hosts.ini")
    assert code != 0
    assert ("oo_nodes_to_config" if name == "node_bootstrap" else "kube_control_plane") in output.partition(
        "no host in"
    )[2]


def test_a_limit_that_leaves_none_fails_too_but_not_for_the_groups_of_the_users_own_plays(tmp_path):
    (tmp_path / "hosts.ini").write_text("other.invalid\n[etcd]\ne.invalid\n")
    code, output = play("etcd_snapshot", tmp_path / "hosts.ini", "--limit=other.invalid")
    assert code != 0
    assert "--limit leaves no host of etcd" in output
    assert play("etcd_snapshot", tmp_path / "hosts.ini", "--limit=e.invalid", "--tags=none")[0] == 0
    assert play("groups", tmp_path / "hosts.ini", "--limit=other.invalid")[0] == 0


def test_a_syntax_check_needs_no_hosts():
    assert play("site", ",", "--syntax-check")[0] == 0
