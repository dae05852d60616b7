"""What a piece of work costs, and how two costs compare."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from lab import Lab
from lab.cgroup import Cgroup


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float  # the largest process's peak
    sessions: float = 0

    def __str__(self) -> str:
        sessions = f" {self.sessions:5.0f} sessions" if self.sessions else ""
        return f"{self.seconds:8.3f} s {self.cpu:8.3f} CPU s {self.megabytes:5.0f} MB{sessions}"


@contextlib.contextmanager
def own_cgroup() -> Iterator[None]:
    """Move this process to a cgroup of its own, which then counts SSH's daemons and the lab's hosts too."""
    home = Cgroup.of_caller(with_v1=False)
    group = home.child(f"keelson-bench-{os.getpid()}")
    group.create()
    (group.unified / "cgroup.procs").write_text(str(os.getpid()))
    try:
        yield
    finally:
        (home.unified / "cgroup.procs").write_text(str(os.getpid()))
        group.destroy()


def _cost(start: Callable[[], int], explain: Callable[[], str]) -> Cost:
    group = Cgroup.of_caller(with_v1=False)
    began, cpu = time.monotonic(), group.cpu_seconds()
    _, status, usage = os.wait4(start(), 0)
    if status != 0:
        raise RuntimeError(f"the measured command failed:\n{explain()[-12000:]}")
    return Cost(time.monotonic() - began, group.cpu_seconds() - cpu, usage.ru_maxrss / 1024)


def command(*argv: str | Path, cwd: Path) -> Cost:
    # A child's peak starts at its parent's size, so the small time(1) stands between and reports it.
    timed = ["/usr/bin/time", "--format=%M", "--output=peak", *argv]
    with (cwd / "output").open("w") as output:
        started: list[subprocess.Popen[bytes]] = []  # kept, or Python would reap it first

        def start() -> int:
            started.append(subprocess.Popen(timed, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output))
            return started[0].pid

        cost = _cost(start, (cwd / "output").read_text)
    return Cost(cost.seconds, cost.cpu, int((cwd / "peak").read_text()) / 1024)


def play(lab: Lab, playbook: str | Path, *args: str, **options: Any) -> Cost:
    sessions = lab.sessions()
    running = lab.start(playbook, *args, **options)  # Python needs far longer to start than the next line to run
    cost = _cost(lambda: running.process.pid, lambda: running.output)
    return Cost(cost.seconds, cost.cpu, cost.megabytes, lab.sessions() - sessions)


def medians(work: dict[str, Callable[[], Cost]], rounds: int = 3) -> list[Cost]:
    """Run the rivals in turn, several times over, and print and return each one's median cost."""
    samples = [[astuple(run()) for run in work.values()] for _ in range(rounds)]
    costs = [Cost(*map(statistics.median, zip(*column, strict=True))) for column in zip(*samples, strict=True)]
    for name, cost in zip(work, costs, strict=True):
        print(f"  {name:48}{cost}")
    return costs


def judge(what: str, value: float, *, at_most: float | None = None, at_least: float | None = None) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  => {what:68}{value:8.2f}   {verdict}")
