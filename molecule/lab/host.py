"""One test host: its own namespaces, on an overlay of this machine's root."""

import contextlib
import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .cgroup import Cgroup
from .inventory import Platform
from .network import Bridge, Port
from .system import GUEST, SYSTEM_PATH, TOOLS, LabError, run

NAMESPACES = ("--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup")


@dataclass(frozen=True, repr=False)
class Host:
    """A handle on a host. Nothing here uses SSH, so nothing here is counted as a session."""

    platform: Platform
    port: Port
    folder: Path
    cgroup: Cgroup
    bridge: Bridge
    sockets: Path

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.platform.name

    @property
    def address(self) -> str:
        return self.port.address

    @property
    def address6(self) -> str:
        return self.port.address6

    def run(self, script: str, *, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a shell script as root. It stops at its first failing command."""
        return run(*self.command("/bin/sh", "-ec", script), stdin=stdin, check=check)

    def command(self, *argv: str) -> list[str]:
        """The command line that runs argv in this host, for subprocess."""
        enter = ["nsenter", f"--target={self._pid}", *NAMESPACES]
        return [*self.cgroup.entering(), *enter, "env", "-i", f"PATH={SYSTEM_PATH}", "HOME=/root", *argv]

    def path(self, path: str) -> Path:
        """A host's file as seen from outside. An absolute symlink would lead out of the host: use read()."""
        return Path(f"/proc/{self._pid}/root") / path.lstrip("/")

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.path(path))

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode()

    def read_bytes(self, path: str) -> bytes:
        return subprocess.run(self.command("cat", path), stdout=subprocess.PIPE, check=True).stdout

    def write(self, path: str, content: str | bytes, mode: int | None = None) -> None:
        """Write a file in place, making its folders."""
        name = shlex.quote(path)
        script = f'mkdir -p "$(dirname {name})"; cat >{name}' + ("" if mode is None else f"; chmod {mode:o} {name}")
        data = content.encode() if isinstance(content, str) else content
        subprocess.run(self.command("/bin/sh", "-ec", script), input=data, check=True)

    def sessions(self) -> int:
        """How many SSH sessions sshd has started since the lab came up."""
        return (self.folder / "log/sshd.log").read_bytes().count(b"Starting session:")

    def hang_up(self) -> None:
        """Close the persistent SSH connections to this host."""
        for socket in self.sockets.glob(f"{self.address}-*"):
            run("ssh", "-F", "none", "-S", socket, "-O", "exit", self.address, check=False)

    def disconnect(self, *, ssh_only: bool = False) -> None:
        """Unplug the host. With ssh_only, other hosts still reach it."""
        self.hang_up()
        self.bridge.cut(self.port, ssh_only=ssh_only)

    def destroy(self) -> None:
        """Unplug the host and end its processes, for as long as the lab is up."""
        self.disconnect()
        self.cgroup.destroy()

    def reconnect(self) -> None:
        self.bridge.mend(self.port)

    @contextlib.contextmanager
    def unreachable(self, *, ssh_only: bool = False) -> Iterator[None]:
        self.disconnect(ssh_only=ssh_only)
        try:
            yield
        finally:
            self.reconnect()

    def wipe(self) -> None:
        """Replace the host by a blank one with the same name and addresses. Only /var/log is kept."""
        self.hang_up()
        self.bridge.detach(self.port)
        self.cgroup.destroy()
        self.boot()

    def boot(self) -> None:
        (self.folder / "log").mkdir(parents=True, exist_ok=True)
        self.cgroup.create()
        log = self.folder / "log/init.log"
        init = [str(GUEST / "init"), self.name, str(TOOLS), self.platform.init, self.platform.kubernetes]
        with log.open("w") as errors:
            process = subprocess.Popen(
                [*self.cgroup.entering(), "unshare", *NAMESPACES, "--fork", *init],
                cwd=self.folder,
                env={"PATH": SYSTEM_PATH},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        assert process.stdout
        with process.stdout:
            pid = process.stdout.readline()
        if not pid:
            raise LabError(f"{self.name} did not boot:\n{log.read_text()}")
        (self.folder / "pid").write_bytes(pid)
        self.bridge.attach(self.port, self._pid)
        if self.platform.kubernetes:
            self._start_containerd()

    def _start_containerd(self) -> None:
        control_plane = "kube_control_plane" in self.platform.groups
        if self.platform.kubernetes < "1.31":
            programs.crictl()
        images = programs.images(self.platform.kubernetes, control_plane=control_plane).relative_to(TOOLS)
        self.run(f"""
            systemctl start containerd
            timeout 60 sh -c 'until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done'
            ctr --namespace k8s.io images import /opt/tools/{images}""")

    @property
    def _pid(self) -> int:
        if not self.cgroup.populated():
            raise LabError(f"{self.name} is not up")
        return int((self.folder / "pid").read_text())
