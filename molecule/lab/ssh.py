"""A lab's keys, and the client configuration that reaches its hosts by name."""

import shlex
from pathlib import Path

from .system import run

PASSWORD = "lab-password"


def make_credentials(folder: Path) -> None:
    for key in ("client_key", "host_key"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", folder / key)
    (folder / "known_hosts").write_text("* " + (folder / "host_key.pub").read_text())
    (folder / "password_hash").write_text(run("openssl", "passwd", "-6", "-stdin", stdin=PASSWORD).stdout)


def client_config(folder: Path, sockets: Path, bridge_pid: int, addresses: dict[str, str]) -> str:
    hosts = "".join(f"Host {name}\n  HostName {address}\n" for name, address in addresses.items())
    # nc connects from the bridge's namespace and hands the socket to ssh, so no relay stays in the path.
    return f"""{hosts}Host *
  User root
  IdentityFile "{folder}/client_key"
  IdentitiesOnly yes
  UserKnownHostsFile "{folder}/known_hosts"
  KexAlgorithms curve25519-sha256
  Compression yes
  ProxyCommand nsenter --target={bridge_pid} --net nc -F %h %p
  ProxyUseFdpass yes
  ControlMaster auto
  ControlPersist 10m
  ControlPath {sockets}/%h-%r
"""


def ansible_environment(folder: Path) -> dict[str, str]:
    """The same settings as .config/molecule/config.yml gives Molecule's own runs."""
    return {
        "ANSIBLE_SSH_ARGS": shlex.join(["-F", str(folder / "ssh_config")]),
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_TIMEOUT": "60",
    }
