"""One yedit task, beside lineinfile."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab import ANSIBLES, Lab, Platform

from .measure import Cost, judge, medians, play

TASKS: dict[str, Callable[[int], dict[str, Any]]] = {
    "yedit": lambda n: {"keelson.kube.yedit": {"src": "/srv/a.yml", "key": "a", "value": n}},
    "lineinfile": lambda n: {"lineinfile": {"path": "/srv/b", "regexp": "^a:", "line": f"a: {n}", "create": True}},
    "raw": lambda _: {"raw": "true"},
}
MANY = 50


def _play_of(task: str, count: int, strategy: str = "linear") -> str:
    tasks = [TASKS[task](n) for n in range(count)]
    return json.dumps([{"hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": tasks}]) + "\n"


def _warm(*rivals: tuple[str, str], **options: Any) -> list[Cost]:
    """Return the cost of one more task, for each task and strategy."""
    with Lab.temporary("bench", [Platform("h1")]) as lab:

        def runs(playbook: str) -> Callable[[], Cost]:
            return lambda: play(lab, playbook, **options)

        lab.play(_play_of("yedit", 1))
        work = {
            f"{count} of {task}, {strategy}": runs(_play_of(task, count, strategy))
            for task, strategy in rivals
            for count in (MANY + 1, 1)
        }
        costs = medians(work, rounds=5)
    return [
        Cost((many.seconds - one.seconds) / MANY, (many.cpu - one.cpu) / MANY, 0, (many.sessions - one.sessions) / MANY)
        for many, one in zip(costs[::2], costs[1::2], strict=True)
    ]


def task(_folder: Path) -> None:
    """One warm task that changes a line, as a play of 51 less a play of one"""
    ours, python, raw = _warm(("yedit", "linear"), ("lineinfile", "linear"), ("raw", "linear"))
    judge("times faster than lineinfile", python.seconds / ours.seconds, at_least=5)
    judge("times the time of raw", ours.seconds / raw.seconds, at_most=1.2)
    judge("sessions a task", ours.sessions, at_most=1)


def mitogen(_folder: Path) -> None:
    """The same beside lineinfile under Mitogen, on Debian's Ansible, which Debian's Mitogen fits"""
    rivals = ("lineinfile", "mitogen_linear"), ("yedit", "linear"), ("yedit", "mitogen_linear"), ("raw", "linear")
    # Without the variable, Mitogen tries a connection to /usr/bin/python before each command.
    variables = {"ansible_python_interpreter": "/usr/bin/python3"}
    python, plain, under, raw = _warm(*rivals, executable=ANSIBLES["2.14"], variables=variables)
    for name, cost, limit in (("yedit", plain, 1), ("yedit under Mitogen", under, 1.1), ("raw", raw, None)):
        judge(f"{name}, times its time", cost.seconds / python.seconds, at_most=limit)
        judge(f"{name}, times its CPU", cost.cpu / python.cpu)


def first_task(_folder: Path) -> None:
    """A play of one task, on ten hosts that have no binary"""
    with Lab.temporary("bench", [Platform(f"h{n}", init="sshd") for n in range(10)]) as lab:

        def afresh(task: str) -> Callable[[], Cost]:
            def run() -> Cost:
                for host in lab.hosts:
                    host.run("rm -rf /root/.ansible /srv/a.yml /srv/b")
                return play(lab, _play_of(task, 1))

            return run

        def received() -> int:
            lines = lab["h0"].run("cat /proc/net/dev").stdout.splitlines()[2:]
            return sum(int(line.partition(":")[2].split()[0]) for line in lines)

        lab.play(_play_of("raw", 1))
        before = received()
        afresh("yedit")()
        megabytes = (received() - before) / 1e6
        ours, python = medians({task: afresh(task) for task in ("yedit", "lineinfile")}, rounds=5)
    judge("times the CPU of pipelined lineinfile", ours.cpu / python.cpu, at_most=1)
    judge("MB that a host receives", megabytes, at_most=2)
