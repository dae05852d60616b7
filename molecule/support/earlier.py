"""The release that stored format version 2, built from this repository's history, to leave its files on hosts."""

import functools
import subprocess

from lab.system import ROOT, TOOLS

COMMIT = "f12ed2f"


@functools.cache
def earlier_release() -> dict[str, str]:
    """The environment in which a playbook is that release's."""
    tree = TOOLS / f"release-{COMMIT}"
    if not (tree / "bin/keelson").exists():
        tree.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "--extract"], input=archive, cwd=tree, check=True)
        subprocess.run(["make", "build"], cwd=tree, check=True)
    return {"ANSIBLE_COLLECTIONS_PATH": str(tree / ".tools/collections")}
