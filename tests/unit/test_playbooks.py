import json
import subprocess
from pathlib import Path

import pytest

PLAYBOOKS = sorted(path.stem for path in (Path(__file__).parents[2] / "playbooks").glob("*.yml"))
MODULE = {"keelson.kube.endpoint_facts": {}}
DELEGATED = {"delegate_to": "cp", "delegate_facts": True}


def play(name, inventory, *args):
    return run_playbook(f"keelson.kube.{name}", inventory, *args)


def run_playbook(playbook, inventory, *args):
    command = ["ansible-playbook", f"--inventory={inventory}", playbook, *args]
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


def endpoint_facts(folder, variables, task):
    """Runs a task from localhost, and shows cp's facts. Every address is given, so nothing is connected to."""
    hosts = {"localhost": {"ip": "192.0.2.9"}, "cp": {"ip": "192.0.2.1"}}
    groups = {"all": {"hosts": hosts, "vars": {"ansible_connection": "local", **variables}}}
    (folder / "hosts.json").write_text(json.dumps({**groups, "kube_control_plane": {"hosts": {"cp": None}}}))
    shown = "{% set facts = hostvars.cp.ansible_facts %}{{ facts.main_ip }} to {{ facts.kube_apiserver_endpoint }}"
    tasks = [task, {"debug": {"msg": shown}}]
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    return run_playbook(folder / "play.yml", folder / "hosts.json")[1]


def test_delegated_facts_are_the_delegates_own_and_a_balancer_may_have_other_keys(tmp_path):
    balancer = {"address": "lb.test", "port": 8443, "ports": [1], "protocol": "tcp", "bind_address": "::"}
    output = endpoint_facts(tmp_path, {"loadbalancer_apiserver": balancer}, {**MODULE, **DELEGATED})
    assert "192.0.2.1 to https://lb.test:8443" in output


def test_the_role_does_not_give_a_delegate_the_facts_of_another_host(tmp_path):
    output = endpoint_facts(tmp_path, {}, {"import_role": {"name": "keelson.kube.endpoint_facts"}, **DELEGATED})
    assert "would give cp the endpoints of localhost" in output
    assert "Set the facts as variables" not in output


@pytest.mark.parametrize(
    ("balancer", "words"),
    [
        ({"address": "lb.test", "prot": 8443}, "cp: unknown variable loadbalancer_apiserver.prot; the nearest valid"),
        ("lb.test", "cp: variable loadbalancer_apiserver must be a mapping"),
    ],
)
def test_a_mistake_in_the_balancer_is_named_as_the_user_wrote_it(balancer, words, tmp_path):
    assert words in endpoint_facts(tmp_path, {"loadbalancer_apiserver": balancer}, MODULE)
