"""Carries out the sections of a guide in docs/guides on a lab, so that neither its commands nor its output can rot."""

import re
import shlex
from dataclasses import dataclass

from lab import ROOT, Inventory, Lab, Result

GUIDES = ROOT / "docs/guides"
PREFIX = "ansible-playbook -i inventory.ini "


def section(page: str, heading: str) -> str:
    text = (GUIDES / f"{page}.md").read_text()
    [body] = re.findall(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", text, re.MULTILINE | re.DOTALL)
    return str(body)


def blocks(text: str, language: str) -> list[str]:
    """The lines of the code blocks in one language, with continued lines joined."""
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return "".join(found).replace("\\\n", "").splitlines()


def _shape(text: str) -> str:
    """Dates, sizes, IDs and the leader differ from run to run."""
    return " ".join(re.sub(r"\b[0-9a-f]{12,}\b|\d+(\.\d+)*", "0", text).split())


@dataclass(frozen=True)
class Guide:
    lab: Lab
    page: str
    has_its_hosts: bool = True  # so that the output is as it shows

    def follow(self, heading: str, inventory: Inventory, fill_in: dict[str, str] | None = None) -> Result:
        """Run a section's playbooks, find each line of its output in theirs, and return the last one's result.

        A command fails exactly when its comment begins with "fails". `fill_in` replaces words that stand for yours.
        """
        text, results = section(self.page, heading), []
        for command in blocks(text, "sh"):
            if not command.startswith(PREFIX):
                continue
            words = shlex.split(command.removeprefix(PREFIX), comments=True)
            for blank, value in (fill_in or {}).items():
                words = [word.replace(blank, value) for word in words]
            [playbook] = [word for word in words if word.startswith("keelson.kube.")]
            words.remove(playbook)
            result = self.lab.play(playbook, *words, inventory=inventory, check="# fails" not in command)
            print(f"{self.page}: {heading}\n$ {command}\n{result.output}")
            assert (result.returncode != 0) == ("# fails" in command)
            results.append(result)
        output = _shape("".join(result.output for result in results))
        lacking = [line for line in blocks(text, "text") if _shape(line) not in output]
        assert not (lacking and self.has_its_hosts), lacking
        return results[-1]
