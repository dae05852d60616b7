"""What one fork of an ansible-playbook run has learnt, kept for the forks that follow.

It goes through the run's own temporary directory, and not through host variables: a large registered
result slows every later task on every host. Never put a plain secret here.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .ansible_internals import RUN_FOLDER


def digest(*words: str) -> str:
    """Return a file name for any words."""
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()


def path_of(key: tuple[str, ...]) -> Path:
    return Path(RUN_FOLDER) / f"keelson-{digest(*key)}"


def write(path: Path, text: str) -> Path:
    """Write a file that another fork finds whole or not at all."""
    pending = path.with_suffix(f".{os.getpid()}")
    pending.write_bytes(text.encode())
    return pending.replace(path)


def put(*key: str, value: Any) -> None:
    write(path_of(key), json.dumps(value))


def get(*key: str) -> Any:
    """Return the value, or None when there is none."""
    try:
        return json.loads(path_of(key).read_bytes())
    except FileNotFoundError:
        return None


def once(*key: str, make: Callable[[], bytes]) -> bytes:
    """Return what make returns, calling it in only the first fork that asks."""
    path = path_of(key)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            path.with_suffix(".new").write_bytes(make())
            path.with_suffix(".new").replace(path)
    return path.read_bytes()
