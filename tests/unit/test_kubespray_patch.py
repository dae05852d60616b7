"""The patch for kubespray, on a tree of our own with its tasks' names. `make test-kubespray` runs the real one."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

PATCH = Path(__file__).parents[2] / "examples/kubespray/patch.py"
TOKEN = "Create kubeadm token for joining nodes with 24h expiration (default)"
UPLOAD = "Obtain kubeadm certificate key for joining control planes nodes"
JOIN = "Join to cluster if needed"
CREDENTIALS = [
    "Check if kubelet.conf exists",
    "Check if kubeadm CA cert is accessible",
    "Fetch CA certificate from control plane node",
    TOKEN,
    "Set kubeadm_token to generated token",
    "Get kubeconfig for join discovery process",
    "Check if discovery kubeconfig exists",
    "Copy discovery kubeconfig",
]
JOIN_MEMBERS = [
    f"Configure | {words.format(unit)}"
    for words in ("Check if member is in {} cluster", "Join member(s) to {} cluster one at a time")
    for unit in ("etcd", "etcd-events")
]
ETCD = "etcd/tasks/main.yml"
CONFIGURE = "etcd/tasks/configure.yml"
SETUP = "kubernetes/control-plane/tasks/kubeadm-setup.yml"
WORKERS = "kubernetes/kubeadm/tasks/main.yml"
CLIENTS = "kubernetes/kubeadm/tasks/kubeadm_etcd_node.yml"
NAMES = {
    ETCD: ["Check etcd certs", "Generate etcd certs", "Configure etcd", "after"],
    CONFIGURE: ["before", *JOIN_MEMBERS],
    SETUP: ["before", TOKEN, "Set kubeadm_token", "Kubeadm | Join other control plane nodes", "after"],
    "kubernetes/control-plane/tasks/kubeadm-secondary.yml": [UPLOAD],
    WORKERS: ["before", *CREDENTIALS, "Create kubeadm client config", JOIN, "after"],
    CLIENTS: ["after"],
}


def write(tree, file, names, newline="\n", encoding="utf-8"):
    path = tree / "roles" / file
    path.parent.mkdir(parents=True, exist_ok=True)
    tasks = "".join(f"- name: {name}\n  debug:\n\n# caf\u00e9\n    msg: text\n\n" for name in names)
    path.write_bytes(f"---\n{tasks}".replace("\n", newline).encode(encoding))


def patch(tree):
    return subprocess.run([sys.executable, PATCH, tree], capture_output=True, text=True, check=False)


def contents(tree):
    return {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}


def steps(tree, file):
    """Each task's role, or else its name. A task that is not ours must be whole."""
    tasks = yaml.safe_load((tree / "roles" / file).read_bytes())
    assert all(task["debug"] == {"msg": "text"} for task in tasks if "keelson" not in task["name"])
    return [task.get("ansible.builtin.include_role", task)["name"] for task in tasks]


@pytest.fixture(params=[("\n", "utf-8"), ("\r\n", "utf-8-sig")], ids=["LF", "CRLF and BOM"])
def tree(tmp_path, request):
    for file, names in NAMES.items():
        write(tmp_path, file, names, *request.param)
    return tmp_path


def test_our_roles_take_the_place_of_their_tasks_once(tree):
    assert patch(tree).returncode == 0
    assert steps(tree, ETCD) == ["keelson.kube.etcd_certs", "Configure etcd", "keelson.kube.etcd_members", "after"]
    assert steps(tree, CONFIGURE) == ["before"]
    assert steps(tree, SETUP) == steps(tree, WORKERS) == ["before", "keelson.kube.kubeadm_join", "after"]
    assert steps(tree, CLIENTS) == [*CREDENTIALS, UPLOAD, "after"]
    before, again = contents(tree), patch(tree)
    assert (again.returncode, again.stdout, contents(tree)) == (0, "The tree has the patch already.\n", before)


@pytest.mark.parametrize("joins", [0, 2])
def test_a_tree_that_does_not_fit_is_left_alone(tree, joins):
    write(tree, WORKERS, [name for name in NAMES[WORKERS] if name != JOIN] + [JOIN] * joins)
    before, refused = contents(tree), patch(tree)
    assert (refused.returncode, contents(tree)) == (1, before)
    assert f"has {joins} tasks named '{JOIN}'" in refused.stderr


def test_another_folder_is_refused(tmp_path):
    refused = patch(tmp_path)
    assert (refused.returncode, contents(tmp_path)) == (1, {})
    assert "Name a clean checkout of kubespray" in refused.stderr
