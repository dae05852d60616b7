"""The bridge that joins a lab's hosts. Its namespace has no other link, so nothing leaves it."""

import contextlib
import subprocess
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from .cgroup import Cgroup
from .system import LabError, run, wait_until


@dataclass(frozen=True)
class Port:
    """The addresses of one place on the bridge. They outlive a wipe, so no neighbour cache goes stale."""

    number: int

    @property
    def address(self) -> str:
        return str(IPv4Address("10.77.0.0") + self.number)

    @property
    def address6(self) -> str:
        return str(IPv6Address("fd77::") + self.number)

    @property
    def mac(self) -> str:
        return "02:77:00:00:" + self.number.to_bytes(2).hex(":")

    @property
    def link(self) -> str:
        return f"port{self.number}"

    def configure(self, device: str) -> list[str]:
        return [
            "link set lo up",
            f"link set {device} address {self.mac} addrgenmode none",
            f"address add {self.address}/16 dev {device}",
            f"address add {self.address6}/64 dev {device} nodad",
            f"link set {device} up",
        ]


GATEWAY = Port(1)


@dataclass(frozen=True)
class Bridge:
    """A network namespace, held open by one idle process."""

    pid_file: Path
    cgroup: Cgroup

    @property
    def pid(self) -> int:
        return int(self.pid_file.read_text())

    def start(self) -> None:
        self.cgroup.create()
        holder = subprocess.Popen(
            [*self.cgroup.entering(), "unshare", "--net", "catatonit", "-P"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        name = Path(f"/proc/{holder.pid}/comm")
        wait_until(lambda: name.read_text() == "catatonit\n", "the bridge's namespace", timeout=10, every=0.01)
        self.pid_file.write_text(str(holder.pid))
        ip(self.pid, "link add bridge0 type bridge mcast_snooping 0", *GATEWAY.configure("bridge0"))

    def attach(self, port: Port, host_pid: int) -> None:
        ip(
            self.pid,
            f"link add {port.link} type veth peer name eth0 netns {host_pid}",
            f"link set {port.link} addrgenmode none",
            f"link set {port.link} master bridge0 up",
        )
        routes = (f"route add default via {gateway}" for gateway in (GATEWAY.address, GATEWAY.address6))
        ip(host_pid, *port.configure("eth0"), *routes)

    def detach(self, port: Port) -> None:
        ip(self.pid, f"route flush exact {port.address}/32")
        with contextlib.suppress(LabError):  # a destroyed host has taken its link along
            ip(self.pid, f"link delete {port.link}")

    def cut(self, port: Port, *, ssh_only: bool) -> None:
        # The route makes SSH fail at once, where a silent host would cost a timeout.
        ip(self.pid, f"route replace unreachable {port.address}")
        if not ssh_only:
            ip(self.pid, f"link set {port.link} nomaster")

    def mend(self, port: Port) -> None:
        ip(self.pid, f"route flush exact {port.address}/32", f"link set {port.link} master bridge0")


def ip(pid: int, *commands: str) -> None:
    """Run commands of ip(8) in a process's network namespace."""
    run("nsenter", f"--target={pid}", "--net", "ip", "-batch", "-", stdin="\n".join(commands) + "\n")
