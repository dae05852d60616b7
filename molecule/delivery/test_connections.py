"""Wherever lineinfile runs, we run: one table of ways to reach a host, with both modules on each row."""

import json
import shutil

import pytest

from lab import ANSIBLES, ROOT
from lab.ssh import PASSWORD

PLAYBOOK = """
- hosts: h1
  gather_facts: false
  tasks:
    - lineinfile: {path: /tmp/f.yml, line: "peer: 1", create: true}
    - keelson.kube.yedit: {src: /tmp/f.yml, key: cold, value: 1}
    - keelson.kube.yedit: {src: /tmp/f.yml, key: warm, value: s3cret}
      no_log: true
"""
EDITED = "peer: 1\ncold: 1\nwarm: s3cret\n"

SUDO = {"ansible_user": "deploy", "ansible_become": True}
PROMPTED = {"ansible_user": "guarded", "ansible_become": True, "ansible_become_password": PASSWORD}
UNPIPED = {"ansible_pipelining": False}
WAYS = {
    "sudo with a password, not pipelined": PROMPTED | UNPIPED,
    "ssh -tt": UNPIPED | {"ansible_ssh_extra_args": "-tt"},
    "ssh -tt, and sudo with a password": PROMPTED | UNPIPED | {"ansible_ssh_extra_args": "-o RequestTTY=force"},
    "a terminal that Ansible's settings do not show": UNPIPED | {"ansible_ssh_executable": "{{ forcing_ssh }}"},
    "sudo -E, which keeps another user's home": SUDO | {"ansible_become_flags": "-E -S -n"},
    "a user with no home": SUDO | {"ansible_become_user": "nobody"},
    "su with a password": PROMPTED | {"ansible_become_method": "su"},
    "tcsh": {"ansible_user": "deploy", "shell": "/usr/bin/tcsh"},
}
UNDER_MITOGEN = {"root": {}, "sudo": SUDO, "sudo with a password": PROMPTED}


@pytest.mark.parametrize("way", WAYS)
def test_over_ssh(blank, way, tmp_path):
    forcing_ssh = tmp_path / "ssh"
    forcing_ssh.write_text('#!/bin/sh\ncase "$*" in *KEELSON*) set -- -tt "$@";; esac\nexec ssh "$@"\n')
    forcing_ssh.chmod(0o755)
    blank["h1"].run(f"usermod --shell {WAYS[way].get('shell', '/bin/sh')} deploy")
    result = blank.start(PLAYBOOK, "-vvv", variables={**WAYS[way], "forcing_ssh": str(forcing_ssh)}).wait(timeout=90)
    assert blank["h1"].read("/tmp/f.yml") == EDITED
    assert "s3cret" not in result.output


@pytest.mark.parametrize("way", UNDER_MITOGEN)
def test_under_mitogen(blank, way):
    env = {"ANSIBLE_STRATEGY": "mitogen_linear"}  # Debian's package fits Debian's Ansible
    result = blank.start(PLAYBOOK, variables=UNDER_MITOGEN[way], env=env, executable=ANSIBLES["2.14"]).wait(timeout=90)
    assert result.recap["h1"].changed == 3  # Mitogen repeats a command while it looks for Python, but never ours
    assert blank["h1"].read("/tmp/f.yml") == EDITED


def play_locally(host, user, playbook, variables, mount="exec"):
    """The host is its own controller."""
    host.run(f"mount --mkdir -t tmpfs -o {mount} tmpfs /srv/collections")
    for folder in ("plugins", "meta"):
        shutil.copytree(ROOT / folder, host.path("/srv/collections/ansible_collections/keelson/kube") / folder)
    host.write("/srv/play.yml", playbook, 0o644)
    host.write("/srv/variables.json", json.dumps(variables), 0o644)
    settings = "LC_ALL=C.UTF-8 ANSIBLE_COLLECTIONS_PATH=/srv/collections ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3"
    command = f"{settings} timeout 90 ansible-playbook -i h1, -c local -e @/srv/variables.json /srv/play.yml"
    host.run(f"su - {user} -c '{command}'", stdin="")


@pytest.mark.parametrize("way", [SUDO, PROMPTED], ids=["sudo", "sudo with a password"])
def test_on_the_local_connection(blank, way):
    play_locally(blank["h1"], way["ansible_user"], PLAYBOOK, way)
    assert blank["h1"].read("/tmp/f.yml") == EDITED


def test_from_a_collection_on_a_noexec_mount(blank):
    playbook = """
    - hosts: h1
      gather_facts: false
      tasks:
        - group_by: {key: kube_control_plane}
        - keelson.kube.endpoint_facts:
        - copy: {dest: /tmp/address, content: "{{ ansible_facts.main_ip }}"}
    """
    play_locally(blank["h1"], "deploy", playbook, {"ip": "192.0.2.7"}, mount="noexec")
    assert blank["h1"].read("/tmp/address") == "192.0.2.7"
