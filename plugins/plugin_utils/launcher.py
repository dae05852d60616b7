"""Turns launcher.sh into a command for a target, and reads what it says. It needs only a POSIX shell there."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from shlex import quote

from . import binaries

_SIGNAL = re.compile(r"^KEELSON:([a-z]+):(.*?)\r?$", re.MULTILINE)
_UNSAFE = re.compile(rb"""[^ -~]|[$!'"`\\%]""")
_SETTING = "Set the variable keelson_cache_dir to a directory that this user can write to and run programs from."
PROBLEMS = {
    "platform": "keelson.kube runs on Linux, on amd64 and arm64. This host is {}.",
    "unusable": "The cache directory {} cannot be made, or is not this user's own with mode 0700. " + _SETTING,
    "noexec": "Programs cannot run from {}, which is probably mounted noexec. " + _SETTING,
    "damaged": "The keelson binary did not arrive whole in {}. Check that the disk has room, "
    "and that the host has dd, gzip and sha256sum.",
    "miss": "The binary {} vanished from the host's cache straight after it was put there.",
}


def _octal(text: str) -> str:
    """The command passes through a login shell, which may be tcsh or one that `sudo -i` starts.

    Those act on newlines, "$" and "!" even inside quotes, so such characters travel in octal.
    """
    return _UNSAFE.sub(lambda byte: b"\\%03o" % ord(byte[0]), text.encode()).decode()


def _read_script() -> str:
    lines = (line.strip() for line in Path(__file__).with_suffix(".sh").read_text().splitlines())
    return _octal("\n".join(line for line in lines if line and not line.startswith("#")))


# Ansible imports this file before it forks, so no task has to do this again.
_SCRIPT = _read_script()
_BLANK = re.compile(r"@([\w-]+)@")
_UNPACKERS = {"gz": "gzip", "xz": "xz"}


def run(cache_dir: str, module: str, *, small: bool) -> str:
    """Return the command that runs a module on the arguments in its standard input. The small binary may do."""
    return _command(base=cache_dir, verb="run", module=module, least="small" if small else "keelson")


def install_and_run(cache_dir: str, module: str, missed: str, packed: bytes) -> str:
    """Return the same for a host that has missed a file. Standard input must have that, before the arguments."""
    kind, suffix = missed.partition("-")[0], missed.partition(".")[2]
    file = {"suffix": suffix, "size": str(len(packed)), "digest": hashlib.sha256(packed).hexdigest()}
    return _command(base=cache_dir, verb="install", module=module, kind=kind, unpacker=_UNPACKERS[suffix], **file)


def verify(cache_dir: str, *, small: bool) -> str:
    """Return the command that says "miss" if the binary that `run` would pick is damaged."""
    return _command(base=cache_dir, verb="verify", least="small" if small else "keelson")


def _command(**words: str) -> str:
    words |= binaries.digests()
    filled = _BLANK.sub(lambda blank: _octal(quote(words.get(blank[1], ""))), _SCRIPT)
    return "/bin/sh -c " + quote(f"eval \"`printf '{filled}'`\"")


def signal(stdout: str) -> tuple[str, str]:
    """Return what a script said, or two empty strings. The detail of "run" is all that the binary printed."""
    found = _SIGNAL.search(stdout)
    if not found:
        return "", ""
    return found[1], stdout[found.end() :] if found[1] == "run" else found[2]
