"""ansible-test's own checks, on the files that the tarball ships."""

import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# ansible-test downloads what these need, or they need a program that the tools do not have.
LEFT_OUT = "ansible-doc changelog import pep8 pslint pylint runtime-metadata shellcheck validate-modules yamllint"


def test_the_shipped_files_pass_the_sanity_tests_that_need_no_download(tmp_path):
    collection = tmp_path / "ansible_collections/keelson/kube"
    shipped = runpy.run_path(str(ROOT / "tools/dist.py"))["shipped_files"]()
    for name, content in {**shipped, "galaxy.yml": (ROOT / "galaxy.yml").read_bytes()}.items():
        (collection / name).parent.mkdir(parents=True, exist_ok=True)
        (collection / name).write_bytes(content)
    python = Path(sys.executable)
    argv = [python.with_name("ansible-test"), "sanity", "--local", "--python", "{}.{}".format(*sys.version_info)]
    argv += [f"--skip-test={name}" for name in LEFT_OUT.split()]
    env = {"HOME": str(tmp_path), "PATH": f"{python.parent}:/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(argv, cwd=collection, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    assert 'Running sanity test "shebang"' in done.stdout
