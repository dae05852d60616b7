"""Lets the later roles of a playbook inspect a host in the session of an earlier role's inspection.

They do so in check mode. What they find stands only if no host has had another session since, and none of them
failed or found work. Otherwise it is dropped, and the role inspects as if it ran alone.
"""

from __future__ import annotations

from .ansible_internals import Data
from .mailbox import Mailbox


class LookAhead:
    """A role is known here by the operation that begins it."""

    def __init__(self) -> None:
        self._waiting, self._found = Mailbox("waiting to look ahead"), Mailbox("found by looking ahead")

    def queue(self, role: str, calls: dict[str, Data]) -> None:
        """Keep a call for each host: a module, and its arguments."""
        self._found.begin()
        for host, call in calls.items():
            self._waiting.file(
                host, role, {**call, "args": {**call["args"], "ahead": True, "_ansible_check_mode": True}}
            )

    def take_calls(self, host: str) -> dict[str, Data]:
        """Return the calls that wait for a host's session, by role."""
        calls = self._waiting.take_all(host)
        return {} if self._is_spoilt() else calls

    def keep(self, host: str, replies: dict[str, Data]) -> None:
        for role, reply in replies.items():
            result = reply.get("result", {})
            if reply.get("failed") or result.get("changed") or result.get("has_work"):
                self.spoil()
            self._found.file(role, host, reply)

    def spoil(self) -> None:
        if self._found.has_begun():
            self._found.file("is spoilt", "", True)

    def take_replies(self, role: str, hosts: list[str]) -> list[Data]:
        """Return what a role found on each of the hosts, or nothing if it has to look again."""
        found = self._found.take_all(role)
        return [found[host] for host in hosts] if found.keys() >= set(hosts) and not self._is_spoilt() else []

    def _is_spoilt(self) -> bool:
        return bool(self._found.one("is spoilt", ""))
