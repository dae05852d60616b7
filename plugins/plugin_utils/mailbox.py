"""The messages of one run of one role. They are filed by topic and host, and never read here."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from . import spool


class Mailbox:
    """A folder in the run's temporary directory. Secrets in it are sealed to a host."""

    def __init__(self, *run: str) -> None:
        self._folder = spool.path_of(("mail", *run))

    def begin(self) -> None:
        """Throw away what an earlier run of the role left."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()

    def has_begun(self) -> bool:
        return self._folder.exists()

    def file(self, topic: str, host: str, body: Any) -> None:
        """File a message, in place of any other of that topic and host. The empty host stands for everyone."""
        path = self._path(topic, host)
        path.parent.mkdir(parents=True, exist_ok=True)
        spool.write(path, json.dumps([host, body]))

    def one(self, topic: str, host: str) -> Any:
        """Return a host's message, or else the one for everyone, or else None."""
        for path in (self._path(topic, host), self._path(topic, "")):
            if path.exists():
                return json.loads(path.read_bytes())[1]
        return None

    def all(self, topic: str) -> dict[str, Any]:
        """Return every message of a topic, by host."""
        return dict(json.loads(path.read_bytes()) for path in self._path(topic, "").parent.glob("*.json"))

    def take_all(self, topic: str) -> dict[str, Any]:
        """Return the same, and throw them away."""
        messages = self.all(topic)
        shutil.rmtree(self._path(topic, "").parent, ignore_errors=True)
        return messages

    def _path(self, topic: str, host: str) -> Path:
        return self._folder / spool.digest(topic) / f"{spool.digest(host)}.json"
