"""How long an API server is away."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from lab import Host

_STOP = "/tmp/stop-asking"
# One process on the host asks throughout, since starting one for each question would slow what it measures.
_ASK = """
import os, ssl, sys, time, urllib.request
while not os.path.exists(sys.argv[2]):
    try:
        answer = urllib.request.urlopen(sys.argv[1], timeout=2, context=ssl._create_unverified_context()).status
    except OSError as error:
        answer = getattr(error, "code", 0)
    print(time.time(), answer)
    time.sleep(0.2)
"""


@dataclass
class Answers:
    """The HTTP status of /readyz at each time, with 0 for no answer."""

    seen: list[tuple[float, int]] = field(default_factory=list)

    @property
    def seconds_away(self) -> float:
        away = [when for when, status in self.seen if status != 200]
        return next(when for when, _ in self.seen if when > away[-1]) - away[0] if away else 0


@contextlib.contextmanager
def asking(host: Host) -> Iterator[Answers]:
    """Ask a host's API server five times a second whether it is ready. The answers are there after the block."""
    answers = Answers()
    host.run(f"rm -f {_STOP}")
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(host.run, f"python3 - https://{host.address}:6443/readyz {_STOP}", stdin=_ASK)
        try:
            yield answers
            time.sleep(1)
        finally:
            host.run(f"touch {_STOP}")
    answers.seen = [(float(when), int(status)) for when, status in map(str.split, asked.result().stdout.splitlines())]
