"""What the scenarios of etcd's members, snapshots and restores share. etcdctl is their independent witness."""

import contextlib
import json
import shlex
import threading
import time
from collections.abc import Iterator
from typing import Any

from lab import Etcd, Host, Inventory, Lab, Play, Result, programs, wait_until
from lab.network import GATEWAY
from lab.system import TOOLS
from support.certs import CONVERGE, DIR

MEMBERS = "keelson.kube.etcd_members"
SNAPSHOT = "keelson.kube.etcd_snapshot"
RESTORE = "keelson.kube.etcd_restore"
BACKUPS = "/var/backups/etcd"
DATA = "/var/lib/etcd"
ENV_FILE = "/etc/etcd.env"
_FILL = f"""
import base64, http.client, json, os, socket, ssl, sys
context = ssl.create_default_context(cafile="{DIR}/ca.pem")
pair = "{DIR}/admin-" + socket.gethostname()
context.load_cert_chain(pair + ".pem", pair + "-key.pem")
etcd = http.client.HTTPSConnection("127.0.0.1", 2379, context=context)
value = base64.b64encode(os.urandom(1 << 20)).decode()
for number in range(int(sys.argv[1])):
    etcd.request("POST", "/v3/kv/put", json.dumps({{"key": f"{{number:08}}", "value": value}}))
    assert b"revision" in etcd.getresponse().read()
"""


def fill(member: Host, megabytes: int) -> None:
    """Put so many keys of 1 MB into etcd."""
    member.run(f"python3 - {megabytes}", stdin=_FILL)


def program(version: str) -> str | None:
    """Where a host finds an older etcd. 3.6 is the one that it has."""
    return None if version == "3.6" else f"/opt/tools/{programs.older_etcd(version).relative_to(TOOLS)}"


class Members:
    """An external etcd, and an inventory that the test edits as an operator would. The host w1 is its client."""

    def __init__(self, lab: Lab, *founders: str, settings: dict[str, str] | None = None) -> None:
        self.lab = lab
        self.names = list(founders)
        self.moved: dict[str, str] = {}
        programs.etcdutl()
        self.etcd = Etcd([lab[name] for name in founders], settings=settings)

    def address(self, name: str) -> str:
        return self.moved.get(name, self.lab[name].address)

    def inventory(self) -> Inventory:
        inventory = self.lab.inventory()
        inventory.groups["spare"] = [name for name in inventory.groups["etcd"] if name not in self.names]
        inventory.groups["etcd"] = list(self.names)
        inventory.host_vars = {name: {"ansible_host": address} for name, address in self.moved.items()}
        return inventory

    def start(self, playbook: str, *args: str, **variables: Any) -> Play:
        return self.lab.start(playbook, *args, inventory=self.inventory(), variables=variables)

    def play(self, playbook: str, *args: str, **variables: Any) -> Result:
        return self.start(playbook, *args, **variables).wait()

    def refusal(self, playbook: str, *args: str, **variables: Any) -> str:
        """The output of a run that must fail, and change nothing."""
        before = self.files()
        result = self.start(playbook, *args, **variables).wait(check=False)
        assert (result.returncode, result.changed) == (2, set()), result.output
        assert self.files() == before
        return result.output

    def files(self) -> dict[str, str]:
        """Each host's settings, and what lies in its data and backup directories."""
        return {host.name: host.run(f"cat {ENV_FILE}; ls {DATA} {BACKUPS}", check=False).stdout for host in self._all}

    def ctl(self, *args: str, port: int = 2379, through: str = "") -> str | None:
        """Run etcdctl on the client. It gives None when that fails."""
        urls = ",".join(f"https://{self.address(name)}:{port}" for name in ([through] if through else self.names))
        pair = [f"--cacert={DIR}/ca.pem", f"--cert={DIR}/node-w1.pem", f"--key={DIR}/node-w1-key.pem"]
        command = ["etcdctl", f"--endpoints={urls}", "--command-timeout=3s", *pair, *args]
        done = self.lab["w1"].run(shlex.join(command), check=False)
        return done.stdout if done.returncode == 0 else None

    def ask(self, *args: str, **where: Any) -> Any:
        answer = self.ctl(*args, "--write-out=json", **where)
        assert answer, f"etcdctl {args} failed"
        return json.loads(answer)

    def ids(self) -> dict[str, int]:
        return {member["name"]: member["ID"] for member in self.ask("member", "list")["members"]}

    def leader(self) -> str:
        leader = self.ask("endpoint", "status")[0]["Status"]["leader"]
        return next(name for name, number in self.ids().items() if number == leader)

    def assert_match(self, ports: tuple[int, int] = (2379, 2380)) -> None:
        """Every host of the inventory is a healthy voter at its address, and there is no other member."""
        wanted = sorted([f"https://{self.address(name)}:{port}" for port in ports] for name in self.names)
        for name in self.names:
            assert self.ctl("get", "any", through=name, port=ports[0]) is not None, f"{name} is not healthy"
        listed = self.ask("member", "list", port=ports[0])["members"]
        assert sorted(member["clientURLs"] + member["peerURLs"] for member in listed) == wanted
        assert not any(member.get("isLearner") for member in listed)

    def converge(self, **variables: Any) -> Result:
        """Run etcd_members while the client writes. A second run must change nothing."""
        with self.writes():
            result = self.play(MEMBERS, **variables)
        self.assert_match()
        again = self.play(MEMBERS, **variables)
        assert (again.changed, again.warnings) == (set(), [])
        return result

    @contextlib.contextmanager
    def writes(self) -> Iterator[None]:
        """Write throughout, and find every acknowledged write on every member afterwards."""
        prefix, stop = f"run{time.monotonic_ns()}/", threading.Event()
        acknowledged: set[str] = set()

        def write() -> None:
            while not stop.wait(0.3):
                key = f"{prefix}{time.monotonic_ns()}"
                if self.ctl("put", key, "value"):
                    acknowledged.add(key)

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()
        assert acknowledged
        for name in self.names:
            assert acknowledged <= set((self.ctl("get", "--prefix", "--keys-only", prefix, through=name) or "").split())

    def lose_disk(self, name: str) -> None:
        """The member's data is gone, and its unit starts again as it would after a reboot."""
        self.lab[name].run(f"systemctl stop etcd; rm -rf {DATA}; systemctl start --no-block etcd")
        self.await_quorum()

    def await_quorum(self) -> None:
        wait_until(lambda: self.ctl("put", "probe", "value"), "etcd to take a write")

    def move(self, name: str) -> None:
        """Give a host another address and its certificates. Its etcd is left as it is."""
        host, new = self.lab[name], self.lab[name].address.replace(".0.", ".9.")
        host.hang_up()
        host.run(f"""
            ip address del {host.address}/16 dev eth0
            ip address add {new}/16 dev eth0
            ip route replace default via {GATEWAY.address}""")
        self.moved[name] = new
        self.play(CONVERGE)

    def snapshot(self, **variables: Any) -> tuple[Host, str]:
        """Take a snapshot, and return the host and the path of the one file that appeared."""

        def found() -> set[tuple[str, str]]:
            return {(host.name, path.name) for host in self._all for path in host.path(BACKUPS).glob("*")}

        before = found()
        self.play(SNAPSHOT, **variables)
        [(host, name)] = found() - before
        return self.lab[host], f"{BACKUPS}/{name}"

    @property
    def _all(self) -> list[Host]:
        return self.lab.group("etcd")
