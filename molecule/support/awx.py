"""The example AWX project, under ansible-runner, which is what AWX runs jobs with."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import yaml

from lab import ROOT, Inventory, Lab, ssh

PROJECT = ROOT / "examples/awx"
TEMPLATES = {job["name"]: job for job in yaml.safe_load((PROJECT / "job_templates.yml").read_text())["job_templates"]}


def questions(job: dict[str, Any]) -> list[dict[str, Any]]:
    return list(job["related"]["survey_spec"]["spec"])


class Awx:
    def __init__(
        self,
        lab: Lab,
        folder: Path,
        inventory: Inventory | None = None,
        collections: Path = ROOT / ".tools/collections",
    ) -> None:
        self.folder = folder
        shutil.copytree(PROJECT, folder / "project", ignore=shutil.ignore_patterns("collections"))
        (folder / "env").mkdir()
        (folder / "inventory").mkdir()
        (folder / "inventory/hosts.yml").write_text((inventory or lab.inventory()).render())
        environment = {**ssh.ansible_environment(lab.folder), "ANSIBLE_COLLECTIONS_PATH": str(collections)}
        (folder / "env/envvars").write_text(json.dumps(environment))

    def launch(self, name: str, options: str = "", **answers: str) -> tuple[str, dict[str, Any]]:
        """Run a job template with its survey answered in strings, and return the status and the artifacts."""
        job, folder = TEMPLATES[name], self.folder
        defaults = {question["variable"]: str(question["default"]) for question in questions(job)}
        (folder / "env/extravars").write_text(json.dumps({**json.loads(job["extra_vars"]), **defaults, **answers}))
        (folder / "env/cmdline").write_text(f"--become --diff -vvv {options}")
        ident = str(len(list(folder.glob("artifacts/*"))))
        own = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
        command = ["/usr/bin/ansible-runner", "run", ".", "--playbook", job["playbook"], "--ident", ident]
        environment = {**own, "PATH": "/usr/sbin:/usr/bin"}
        subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False)
        events = [json.loads(path.read_text()) for path in folder.glob(f"artifacts/{ident}/job_events/*.json")]
        [stats] = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        return (folder / "artifacts" / ident / "status").read_text(), stats["artifact_data"]
