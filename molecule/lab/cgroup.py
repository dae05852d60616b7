"""Control groups: they hold a host's processes, count their CPU time and end them."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from .system import wait_until

# What kubelet and runc need of cgroup v1.
CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd")
MOUNTS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Cgroup:
    """One group in the unified hierarchy and, for full hosts, in each v1 hierarchy."""

    unified: Path
    v1: tuple[Path, ...] = ()

    @classmethod
    def of_caller(cls, *, with_v1: bool) -> "Cgroup":
        """The caller's own group. Labs go below it, so that its limits hold for them."""
        own = {}
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            for controller in controllers.removeprefix("name=").split(","):
                own[controller] = path.lstrip("/")
        unified = (MOUNTS / "unified" if (MOUNTS / "unified").is_dir() else MOUNTS) / own[""]
        if not with_v1:
            return cls(unified)
        return cls(unified, tuple(MOUNTS / controller / own[controller] for controller in CONTROLLERS))

    def child(self, name: str, *, with_v1: bool = True) -> "Cgroup":
        return Cgroup(self.unified / name, tuple(path / name for path in self.v1 if with_v1))

    def create(self) -> None:
        for path in (self.unified, *self.v1):
            path.mkdir(exist_ok=True)
            # A new cpuset has no processors, and refuses processes until it does.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                if path != self.unified and (path / setting).exists():
                    (path / setting).write_text((path.parent / setting).read_text())

    def weigh(self, processes: int) -> None:
        """On a busy machine, a v1 group gets the CPU time of one process unless it is given more."""
        for path in self.v1:
            if (path / "cpu.shares").exists():
                (path / "cpu.shares").write_text(str(1024 * processes))

    def entering(self) -> list[str]:
        """A command prefix that runs the rest of the command in this group."""
        script = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"'
        return ["/bin/sh", "-c", script, "enter", *map(str, (self.unified, *self.v1)), "--"]

    def populated(self) -> bool:
        return self.unified.exists() and "populated 1" in (self.unified / "cgroup.events").read_text()

    def cpu_seconds(self) -> float:
        fields = (self.unified / "cpu.stat").read_text().split()
        return int(fields[fields.index("usage_usec") + 1]) / 1e6

    def destroy(self) -> None:
        """Kill every process in the group and below it, and remove it."""
        if self.unified.exists():
            (self.unified / "cgroup.kill").write_text("1")
        wait_until(self._remove, f"the processes of {self.unified} to end", every=0.02)

    def _remove(self) -> bool:
        tops = (self.unified, *self.v1)
        for top in tops:
            for path in sorted(top.glob("**/"), reverse=True):
                with contextlib.suppress(OSError):
                    path.rmdir()
        return not any(top.exists() for top in tops)
