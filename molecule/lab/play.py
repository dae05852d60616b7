"""One run of ansible-playbook, and what it reported."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .inventory import Inventory
from .system import ROOT, TOOLS, LabError, wait_until

ANSIBLES = {
    "2.14": Path("/usr/bin/ansible-playbook"),  # Debian's
    "2.15": TOOLS / "ansible-2.15/bin/ansible-playbook",
    "2.16": TOOLS / "ansible-2.16/bin/ansible-playbook",
    "2.17": TOOLS / "ansible-2.17/bin/ansible-playbook",
    "2.19": TOOLS / "ansible-2.19/bin/ansible-playbook",
    "2.20": TOOLS / "dev/bin/ansible-playbook",
}
if "KEELSON_ANSIBLE_VERSION" in os.environ:  # set by "make test-ansible"
    ANSIBLES[os.environ["KEELSON_ANSIBLE_VERSION"]] = ROOT / "tools/ansible-playbook-from-source"
RECAP_LINE = re.compile(r"^(\S+)\s+: (ok=\d+(?:\s+\w+=\d+)+)", re.MULTILINE)


@dataclass(frozen=True)
class Recap:
    """One host's line of the PLAY RECAP."""

    ok: int
    changed: int
    unreachable: int
    failed: int
    skipped: int
    rescued: int
    ignored: int


@dataclass(frozen=True)
class Result:
    """A finished run. The output holds both standard output and standard error."""

    returncode: int
    output: str

    @property
    def recap(self) -> dict[str, Recap]:
        return {
            host: Recap(**{name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", counts)})
            for host, counts in RECAP_LINE.findall(self.output)
        }

    @property
    def changed(self) -> set[str]:
        return {host for host, recap in self.recap.items() if recap.changed}

    @property
    def failed(self) -> set[str]:
        return {host for host, recap in self.recap.items() if recap.failed}

    @property
    def unreachable(self) -> set[str]:
        return {host for host, recap in self.recap.items() if recap.unreachable}

    @property
    def warnings(self) -> list[str]:
        return re.findall(r"^\[(?:DEPRECATION )?WARNING\].*", self.output, re.MULTILINE)


class Play:
    """A running ansible-playbook. Its files stay in `folder` until the lab goes down."""

    def __init__(
        self,
        parent: Path,
        command: Sequence[str],
        playbook: str | Path,
        inventory: Inventory | Path,
        variables: Mapping[str, Any],
        env: Mapping[str, str],
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="play-", dir=parent))
        if isinstance(playbook, str) and "\n" in playbook:
            (self.folder / "playbook.yml").write_text(textwrap.dedent(playbook))
            playbook = "playbook.yml"
        if isinstance(inventory, Inventory):
            (self.folder / "inventory.yml").write_text(inventory.render())
            inventory = Path("inventory.yml")
        (self.folder / "variables.json").write_text(json.dumps(variables))
        (self.folder / "ansible.cfg").touch()
        # Molecule's settings and the developer's are left out, so a test behaves the same wherever it starts.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        settings = {"ANSIBLE_COLLECTIONS_PATH": str(TOOLS / "collections"), "ANSIBLE_NOCOLOR": "true"}
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [*command, f"--inventory={inventory}", "--extra-vars=@variables.json", playbook],
                cwd=self.folder,
                env={**inherited, **settings, "PYTHONUNBUFFERED": "1", "LC_ALL": "C.UTF-8", **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        """What it has printed so far."""
        return (self.folder / "output").read_text(errors="replace")

    def wait_for(self, text: str, timeout: float = 300) -> None:
        """Return once the output holds the text."""
        wait_until(lambda: text in self.output or self.process.poll() is not None, repr(text), timeout, every=0.02)
        if text not in self.output:
            raise LabError(f"the play ended without printing {text!r}:\n{self.output}")

    def wait(self, *, check: bool = True, timeout: float = 900) -> Result:
        try:
            result = Result(self.process.wait(timeout), self.output)
        except BaseException:
            print(self.kill().output)
            raise
        if check and result.returncode != 0:
            raise LabError(f"ansible-playbook exited {result.returncode}:\n{result.output}")
        return result

    def send(self, number: signal.Signals) -> None:
        """Signal the controller and its workers, which in recent releases lead process groups of their own."""
        os.killpg(self.process.pid, signal.SIGSTOP)
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            for worker in children.read_text().split():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(int(worker), number)
        os.killpg(self.process.pid, number)

    def kill(self) -> Result:
        """Kill the controller and its workers. What they started on a host runs on, as it would in life."""
        if self.process.poll() is None:
            self.send(signal.SIGKILL)
        return Result(self.process.wait(), self.output)
