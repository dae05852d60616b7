"""Values that the tasks of one ansible-playbook run hand to each other.

They go through the run's own temporary directory, which Ansible removes at exit, and not through
host variables: a large registered result slows every later task on every host. Never put a plain secret here.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants


def _path(key: tuple[str, ...]) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP) / f"keelson-{hashlib.sha256(repr([*map(str, key)]).encode()).hexdigest()}"


def put(*key: str, value: Any) -> None:
    put_file(*key, text=json.dumps(value))


def put_file(*key: str, text: str) -> Path:
    pending = _path(key).with_suffix(f".{os.getpid()}")
    pending.write_text(text)
    return pending.replace(_path(key))


def get(*key: str) -> Any:
    """Return the value, or None when there is none."""
    try:
        return json.loads(_path(key).read_bytes())
    except FileNotFoundError:
        return None


def once(*key: str, make: Callable[[], bytes]) -> bytes:
    """Return what make returns, calling it in only the first fork that asks."""
    path = _path(key)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            path.with_suffix(".new").write_bytes(make())
            path.with_suffix(".new").replace(path)
    return path.read_bytes()
