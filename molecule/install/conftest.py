import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import ROOT


@pytest.fixture(scope="session")
def shell():
    """Runs a command as a user would, with none of Molecule's or make's settings, and returns its output."""
    own = ("ANSIBLE_", "MOLECULE_", "MAKE", "MFLAGS")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(own)}

    def run(*argv, cwd=ROOT, **env):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(argv, cwd=cwd, env={**clean, **{k: str(v) for k, v in env.items()}}, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def path_without_go():
    folders = [folder for folder in os.get_exec_path() if not shutil.which("go", path=folder)]
    return os.pathsep.join(folders)


@pytest.fixture(scope="session")
def tarball(shell):
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    shell("make", "dist")
    [path] = (ROOT / "dist").glob("keelson-kube-*.tar.gz")
    return path


@pytest.fixture(scope="session")
def installed(shell, tarball, tmp_path_factory) -> Path:
    """A collections path that holds nothing but the tarball's content."""
    folder = tmp_path_factory.mktemp("collections")
    shell("/usr/bin/ansible-galaxy", "collection", "install", tarball, ANSIBLE_COLLECTIONS_PATH=folder)
    return folder
