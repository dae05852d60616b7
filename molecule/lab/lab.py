"""A lab: a bridge and its hosts. All its state is on disk, so any process can pick it up by name."""

import contextlib
import copy
import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import delay, machine, programs, ssh
from .cgroup import Cgroup
from .host import Host
from .inventory import Inventory, Platform
from .network import Bridge, Port
from .play import Play, Result
from .system import TOOLS, LabError

LABS = TOOLS / "labs"
FIRST_PORT = 11


class Lab:
    """A lab that is up. `lab["cp1"]` is a host."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = LABS / name
        if not (self.folder / "lab.json").exists():
            raise LabError(f"the lab {name} is not up: run `molecule converge -s {name}` first")
        state = json.loads((self.folder / "lab.json").read_text())
        self._inventory = Inventory(**state["inventory"])
        self._cgroup = Cgroup(Path(state["cgroup"]), tuple(map(Path, state["cgroup_v1"])))
        # A socket's path is limited to about 100 bytes, so it cannot be in the checkout.
        self._sockets = Path("/run") / self._cgroup.unified.name
        self._bridge = Bridge(self.folder / "bridge.pid", self._cgroup.child("bridge", with_v1=False))
        platforms = [Platform(**platform) for platform in state["platforms"]]
        self.hosts = [self._host(platform, Port(number)) for number, platform in enumerate(platforms, FIRST_PORT)]

    @classmethod
    def up(cls, name: str, platforms: list[Platform], inventory: Inventory | None = None) -> "Lab":
        """Boot a lab, in place of any other of that name. A failure leaves nothing running."""
        if obstacle := machine.obstacle(platforms):
            raise LabError(obstacle)
        folder = LABS / name
        if (folder / "lab.json").exists():
            cls(name).down()
        versions = {platform.kubernetes for platform in platforms if platform.kubernetes}
        for version in versions:
            programs.kubernetes(version)
        label = "keelson-lab-" + hashlib.sha256(bytes(folder)).hexdigest()[:12]
        cgroup = Cgroup.of_caller(with_v1=bool(versions)).child(label)
        state = {
            "platforms": [asdict(platform) for platform in platforms],
            "inventory": asdict(inventory or Inventory.of(platforms)),
            "cgroup": cgroup.unified,
            "cgroup_v1": cgroup.v1,
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "lab.json").write_text(json.dumps(state, default=str))
        lab = cls(name)
        try:
            lab._boot()
        except BaseException:
            lab.down()
            raise
        return lab

    @classmethod
    @contextlib.contextmanager
    def temporary(cls, name: str, platforms: list[Platform], inventory: Inventory | None = None) -> Iterator["Lab"]:
        lab = cls.up(name, platforms, inventory)
        try:
            yield lab
        finally:
            lab.down()

    @staticmethod
    def names() -> list[str]:
        return sorted(state.parent.name for state in LABS.glob("*/lab.json"))

    def down(self) -> None:
        for host in self.hosts:
            host.hang_up()
        self._cgroup.destroy()
        shutil.rmtree(self._sockets, ignore_errors=True)
        shutil.rmtree(self.folder)

    def __getitem__(self, name: str) -> Host:
        return {host.name: host for host in self.hosts}[name]

    def group(self, name: str) -> list[Host]:
        return [host for host in self.hosts if name in host.platform.groups]

    def inventory(self) -> Inventory:
        """A copy of the lab's inventory, to change and pass to play()."""
        return copy.deepcopy(self._inventory)

    def wipe(self, *names: str) -> None:
        """Wipe the named hosts, or all of them."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(Host.wipe, [self[name] for name in names] or self.hosts))

    def delayed(self, round_trip_ms: int) -> contextlib.AbstractContextManager[None]:
        """Delay all that passes between the controller and the hosts. The hosts still reach each other at once."""
        return delay.delayed(self._bridge, [host.port for host in self.hosts], round_trip_ms)

    def sessions(self) -> int:
        return sum(host.sessions() for host in self.hosts)

    def cpu_seconds(self) -> float:
        """The CPU time that all hosts have used since the lab came up, wiped ones included."""
        return self._cgroup.cpu_seconds()

    def start(
        self,
        playbook: str | Path,
        *args: str,
        variables: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        inventory: Inventory | Path | None = None,
        executable: str | Path = "ansible-playbook",
    ) -> Play:
        """Start ansible-playbook in the background, on a playbook's name, its path, or YAML text."""
        environment = {**ssh.ansible_environment(self.folder), **(env or {})}
        command = [str(executable), *args]
        return Play(self.folder, command, playbook, inventory or self._inventory, variables or {}, environment)

    def play(self, playbook: str | Path, *args: str, check: bool = True, **options: Any) -> Result:
        """Run a playbook to its end, with the options of start(). With check, a failed run raises."""
        return self.start(playbook, *args, **options).wait(check=check)

    def _host(self, platform: Platform, port: Port) -> Host:
        cgroup = self._cgroup.child(port.link, with_v1=bool(platform.kubernetes))
        return Host(platform, port, self.folder / "hosts" / platform.name, cgroup, self._bridge, self._sockets)

    def _boot(self) -> None:
        self._cgroup.create()
        self._cgroup.weigh(processes=8)
        self._sockets.mkdir(mode=0o700, exist_ok=True)
        self._bridge.start()
        ssh.make_credentials(self.folder)
        addresses = {host.name: host.address for host in self.hosts}
        config = ssh.client_config(self.folder, self._sockets, self._bridge.pid, addresses)
        (self.folder / "ssh_config").write_text(config)
        names = "".join(f"{address} {name}\n" for name, address in addresses.items())
        (self.folder / "etc_hosts").write_text(f"127.0.0.1 localhost\n::1 localhost\n{names}")
        with ThreadPoolExecutor() as pool:
            list(pool.map(Host.boot, self.hosts))
