import datetime
import json
import subprocess
import sys

import pytest
from ansible_collections.keelson.kube.plugins.plugin_utils import binaries, launcher
from ansible_collections.keelson.kube.plugins.plugin_utils.binary_action import (
    controller_architecture,
    plain,
    without_reserved,
)
from ansible_collections.keelson.kube.plugins.plugin_utils.mailbox import Mailbox


def test_a_host_gets_its_own_message_before_everyones():
    mailbox = Mailbox("role", "first test")
    mailbox.begin()
    mailbox.file("topic", "", "for all")
    mailbox.file("topic", "../odd name", "its own")
    mailbox.file("topic", "withdrawn", None)
    assert [mailbox.one("topic", host) for host in ("../odd name", "other", "withdrawn")] == [
        "its own",
        "for all",
        None,
    ]
    assert mailbox.all("topic") == {"": "for all", "../odd name": "its own", "withdrawn": None}


def test_messages_live_for_one_run_of_one_role():
    mailbox, other = Mailbox("role", "second test"), Mailbox("other role", "second test")
    mailbox.begin()
    mailbox.file("topic", "w", 1)
    assert (other.has_begun(), other.one("topic", "w")) == (False, None)
    mailbox.begin()
    assert mailbox.all("topic") == {}


def test_ansibles_data_becomes_jsons():
    given = {"a": (b"x", "__omit_place_holder__1", datetime.date(2030, 1, 2))}
    assert plain(given) == {"a": ["x", "2030-01-02"]}


def test_a_host_cannot_send_what_ansible_acts_on():
    sent = {"add_host": {}, "_ansible_no_log": 0, "ansible_facts": {"discovered_interpreter_python": "/evil", "a": 1}}
    assert without_reserved(sent) == {"ansible_facts": {"a": 1}}


on_linux = pytest.mark.skipif(not controller_architecture(), reason="the binaries are for Linux")
ARGS = b'{"content": "a: 1", "key": "a", "state": "list"}'
FULL, SMALL = (f"{kind}-linux-{controller_architecture()}" for kind in ("keelson", "small"))


def shell(command: str, stdin: bytes = b"") -> tuple[str, str]:
    assert not set(command) & set("$!\n")  # a login shell would act on these
    noisy = f"printf 'no newline'; {command}"
    return launcher.signal(subprocess.run(noisy, shell=True, input=stdin, capture_output=True).stdout.decode())


@on_linux
@pytest.mark.parametrize("name", [f"{FULL}.gz", f"{SMALL}.xz"])
def test_the_launcher_installs_runs_and_finds_damage(tmp_path, name):
    cache, small = str(tmp_path / "it's $HOME! é"), name.startswith(SMALL)
    run = launcher.run(cache, "yedit", small=small)
    assert shell(run, ARGS) == ("miss", name)
    packed = binaries.pack(name)
    install = launcher.install_and_run(cache, "yedit", name, packed)
    assert shell(install, packed[:-1])[0] == shell(install, packed[1:] + ARGS)[0] == "damaged"
    assert list(tmp_path.glob("*/*/*")) == []
    for what, output in (shell(install, packed + ARGS), shell(run, ARGS)):
        assert (what, json.loads(output)["result"]) == ("run", 1)
    assert shell(launcher.verify(cache, small=small)) == ("", "")
    [binary] = tmp_path.glob("*/*/*")
    binary.write_bytes(binary.read_bytes()[:1000])
    assert shell(launcher.verify(cache, small=small)) == ("miss", name)


@on_linux
@pytest.mark.parametrize("name", ["../binaries.py.gz", "SHA256SUMS.gz", f"{FULL}.xz", FULL, f"{SMALL}.zip"])
def test_a_host_gets_no_file_but_a_binary(name):
    with pytest.raises(binaries.BuildError, match="no binary of keelson"):
        binaries.pack(name)


@on_linux
@pytest.mark.parametrize(("stored", "name"), [(FULL, f"{FULL}.gz"), (f"{SMALL}.xz", f"{SMALL}.xz")])
def test_a_binary_that_was_damaged_on_the_controller_is_not_sent(tmp_path, monkeypatch, stored, name):
    (tmp_path / stored).write_bytes(b"other")
    monkeypatch.setattr(binaries, "FOLDER", tmp_path)
    with pytest.raises(binaries.BuildError, match="not the binary that was built"):
        binaries.pack(name)


def test_a_python_with_no_lzma_sends_the_stored_file(monkeypatch):
    assert binaries.as_gzip("small-linux-amd64.xz") == "small-linux-amd64.gz"
    monkeypatch.setitem(sys.modules, "_lzma", None)
    assert binaries.as_gzip("small-linux-amd64.xz") == "small-linux-amd64.xz"


def test_the_small_binary_travels_in_under_2_mb():
    assert max(len(binaries.pack(f"small-linux-{name}.xz")) for name in binaries.ARCHITECTURES) < 1_980_000
