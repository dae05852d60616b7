"""A slow link between the controller and a lab's bridge. It is made in user space, since not every kernel has netem."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .network import GATEWAY, Bridge, Port, ip
from .system import run, wait_until


@contextlib.contextmanager
def delayed(bridge: Bridge, ports: Sequence[Port], round_trip_ms: int) -> Iterator[None]:
    """Move the controller's address from the bridge to the tap "near". A filter joins that to the tap "far"."""
    inside = ["nsenter", f"--target={bridge.pid}", "--net"]
    ip(
        bridge.pid,
        *(f"tuntap add {tap} mode tap" for tap in ("near", "far")),
        "address flush dev bridge0",
        f"link set bridge0 address {Port(2).mac}",
        "link set far master bridge0 up",
        *GATEWAY.configure("near"),
        *(f"neighbour replace {port.address} lladdr {port.mac} dev near" for port in ports),
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as programs:

        def start(*argv: str) -> None:
            # Both end when their standard input does.
            quiet = subprocess.DEVNULL
            program = subprocess.Popen([*inside, *argv], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            programs.enter_context(program)
            programs.callback(program.terminate)

        programs.callback(ip, bridge.pid, "link delete near", "link delete far", *GATEWAY.configure("bridge0"))
        start("vde_switch", "--hub", "--tap", "near", "--sock", f"{folder}/hub")
        wait_until(Path(folder, "hub/ctl").exists, "the hub", every=0.02)
        start("wirefilter", "-v", f"{folder}/hub:tap://far", "-d", str(round_trip_ms / 2))
        ping = [*inside, "ping", "-c1", "-W1", ports[0].address]
        wait_until(lambda: run(*ping, check=False).returncode == 0, "the delayed link")
        yield
