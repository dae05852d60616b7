"""Paths and process helpers that the whole lab shares."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
GUEST = Path(__file__).resolve().parent / "guest"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class LabError(Exception):
    """The lab, or a command that it ran, failed."""


def run(*argv: str | Path, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    """Run a command on this machine. A failure carries its output."""
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, errors="replace", check=False)
    if check and done.returncode != 0:
        command = " ".join(map(str, argv))
        raise LabError(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60, every: float = 0.1) -> None:
    """Poll until the condition is true."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout:g} s for {what}")
        time.sleep(every)
