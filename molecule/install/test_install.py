"""The collection as users get it: from the tarball and from git, outside the checkout."""

import json
import re
import shutil
import sys
import tarfile
import textwrap

import pytest

from lab import ROOT
from support.documented import examples_of

MODULES = ["endpoint_facts", "etcd_certs", "etcd_snapshot", "kubeadm_join", "yedit"]
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks: [keelson.kube.yedit: {src: /srv/f.yml, key: a, value: 1}]
- import_playbook: keelson.kube.etcd_certs
"""


def works(lab, collections, **env):
    lab.wipe()
    result = lab.play(PLAYBOOK, env={"ANSIBLE_COLLECTIONS_PATH": str(collections), **env})
    assert result.warnings == []
    assert lab["h2"].read("/srv/f.yml") == "a: 1\n"
    lab["h2"].run("cd /etc/ssl/etcd/ssl; openssl verify -CAfile ca.pem node-h2.pem")


@pytest.fixture(scope="module")
def copy(shell, tmp_path_factory):
    """The checkout's files in a repository of their own, in another folder."""
    folder = tmp_path_factory.mktemp("copy")
    for name in shell("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    script = "git init -qb main; git config user.name test; git config user.email test@example.org"
    shell("sh", "-ec", f"{script}; git add .; git commit -qm copy", cwd=folder)
    return folder


def test_the_tarball_works_with_no_go(lab, installed, path_without_go):
    works(lab, installed, PATH=path_without_go)


def test_the_tarball_is_small_and_reproducible(shell, tarball, copy):
    assert tarball.stat().st_size < 15_000_000
    with tarfile.open(tarball) as tar:
        names = tar.getnames()
    assert not [name for name in names if re.search(r"\.go$|\.pyc$|^(molecule|tools|bench|\.)", name)]
    shell("make", "build", cwd=copy)
    shell(sys.executable, "tools/dist.py", cwd=copy)
    assert (copy / "dist" / tarball.name).read_bytes() == tarball.read_bytes()


def test_the_tarball_for_galaxy_names_its_repository_and_has_a_readme_in_each_role(shell, copy):
    url = "https://git.example.org/a/$(error)`false`;'b\"?c=d&e#f"
    (copy / ".tools").mkdir(exist_ok=True)
    (copy / ".tools/ansible").symlink_to(ROOT / ".tools/ansible")
    shell("make", "dist", f"REPOSITORY={url}", cwd=copy)
    [tarball] = (copy / "dist").iterdir()
    with tarfile.open(tarball) as tar:
        assert json.load(tar.extractfile("MANIFEST.json"))["collection_info"]["repository"] == url
        assert {f"roles/{role.name}/README.md" for role in (ROOT / "roles").iterdir()} <= set(tar.getnames())


@pytest.mark.parametrize("url", ["git@example.org:a.git", "https://me:secret@example.org/a", "https://example.org/a b"])
def test_a_repository_that_is_no_public_url_is_refused(shell, url):
    output = shell("sh", "-c", '! "$@"', "sh", sys.executable, "tools/dist.py", f"--repository={url}")
    assert "must be an http or https URL" in output
    assert url not in output


def test_an_install_from_git_builds_its_binaries_once(lab, shell, copy, tmp_path, path_without_go):
    collections = tmp_path / "collections"
    shell("ansible-galaxy", "collection", "install", f"git+file://{copy},main", ANSIBLE_COLLECTIONS_PATH=collections)
    result = lab.play(
        PLAYBOOK, env={"ANSIBLE_COLLECTIONS_PATH": str(collections), "PATH": path_without_go}, check=False
    )
    assert "Go is not there to build them. Install the tarball" in result.output

    (tmp_path / "go").write_text(f'#!/bin/sh\necho $GOARCH >>{tmp_path}/builds\nexec {shutil.which("go")} "$@"\n')
    (tmp_path / "go").chmod(0o755)
    works(lab, collections, PATH=f"{tmp_path}:{path_without_go}")
    assert (tmp_path / "builds").read_text().split() == ["amd64", "amd64", "arm64", "arm64"]


def test_the_binaries_branch_works_with_no_go(lab, shell, copy, tmp_path, path_without_go):
    shell("make", "binaries-branch", cwd=copy)
    assert shell("git", "status", "--porcelain", cwd=copy) == ""
    example = (ROOT / "examples/awx/collections/requirements.yml").read_text()
    (tmp_path / "requirements.yml").write_text(re.sub(r"https://\S+", f"file://{copy}", example))
    command = ["ansible-galaxy", "collection", "install", "-r", "requirements.yml"]
    shell(*command, cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=tmp_path)
    works(lab, tmp_path, PATH=path_without_go)


@pytest.mark.parametrize("ansible_doc", ["/usr/bin/ansible-doc", "ansible-doc"])
def test_ansible_doc_shows_the_modules_and_the_roles(shell, installed, ansible_doc):
    def doc(*words):
        return shell(ansible_doc, *words, ANSIBLE_COLLECTIONS_PATH=installed, ANSIBLE_NOCOLOR=1)

    names = [f"keelson.kube.{name}" for name in MODULES]
    assert sorted(json.loads(doc("--json", "--list", "keelson.kube"))) == names
    pages = doc(*names)
    for part in ("OPTIONS", "ATTRIBUTES", "EXAMPLES", "RETURN"):
        assert len(re.findall(f"^{part}", pages, re.M)) == len(MODULES)
    roles = sorted(f"keelson.kube.{role.name}" for role in (ROOT / "roles").iterdir() if "private" not in role.name)
    assert re.findall(r'^    "(keelson\S+)": \{', doc("--json", "--type=role", *roles), re.M) == roles


def test_the_documented_examples_run(blank):
    h1 = blank["h1"]
    h1.write("/etc/kubernetes/manifests/etcd.yaml", "spec:\n  containers:\n  - name: etcd\n    image: old\n")
    h1.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "spec:\n  containers:\n  - command: [--v=2]\n")
    h1.write("/srv/app.yaml", "kind: Service\nmetadata:\n  name: web\nspec:\n  clusterIP: None\n")
    h1.write("/var/lib/kubelet/config.yaml", "clusterDNS: [10.0.0.10]\n")
    # kubeadm_join's need a cluster, and run in that scenario.
    tasks = "".join(examples_of(name) for name in ("endpoint_facts", "etcd_certs", "yedit"))
    result = blank.play(f"- hosts: h1\n  gather_facts: false\n  tasks:\n{textwrap.indent(tasks, '  ')}")
    assert (result.recap["h1"].ok, result.recap["h1"].changed, result.warnings) == (9, 4, [])


def test_the_action_group_carries_defaults(lab):
    lab["h1"].run("rm -f /srv/f.yml")
    lab.play("""
        - hosts: h1
          gather_facts: false
          module_defaults: {group/keelson.kube.all: {mode: "0604"}}
          tasks: [keelson.kube.yedit: {src: /srv/f.yml, key: a, value: 1}]
        """)
    assert lab["h1"].run("stat -c %a /srv/f.yml").stdout == "604\n"


def test_a_users_own_molecule_scenario(shell, installed, tmp_path):
    shutil.copytree(installed / "ansible_collections/keelson/kube/examples/molecule", tmp_path / "mine")
    output = shell("molecule", "test", cwd=tmp_path / "mine", ANSIBLE_COLLECTIONS_PATH=installed, HOME=tmp_path)
    assert "All assertions passed" in output


def test_the_demo(shell):
    before = shell("git", "status", "--porcelain")
    output = shell("make", "demo")
    _, first, second, repair, edit, _ = output.split("\n==== ")
    assert "w2: wrote" in first
    assert "wrote" not in second
    assert re.findall(r"Hosts that changed: (\d)", output) == ["5", "0", "1", "1"]
    assert re.findall(r"(\w+): wrote", repair) == ["cp1"]
    assert "+maxPods: 250  # kubelet's default" in edit
    assert shell("git", "status", "--porcelain") == before
