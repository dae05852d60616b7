"""A patched copy of a kubespray checkout, its sample inventory, and lab hosts that hold what it would download."""

import os
import re
import shutil
from pathlib import Path

import yaml

from lab import Host, Lab, Result
from lab.system import TOOLS, run
from support.guides import blocks, section

SOURCE = os.environ.get("KEELSON_ANSIBLE_SOURCE")
# None is our default or kubespray's, so a run that misses group_vars/k8s_cluster/ cannot pass.
CHANGED = {
    "kube_apiserver_port": 8443,
    "kube_network_plugin": "flannel",
    "cluster_name": "keelson.test",
    "kube_encrypt_secret_data": True,
}
LOCAL_BALANCER_PORT = 6443  # the sample's
SKIPPED_TAGS = {
    "system-packages": "apt needs the internet",
    "etcdctl": "it downloads etcd's release; Debian's etcdctl stands in",
    "flannel": "it waits for a pod whose image needs the internet",
}


def original() -> Path:
    return Path(os.environ["KEELSON_KUBESPRAY"])


class Checkout:
    """It lives in the lab's folder, and goes when the lab does."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.tree = lab.folder / "kubespray"
        self.inventory = self.tree / "inventory/sample/inventory.ini"

    def create(self, hosts: list[Host]) -> None:
        shutil.copytree(original(), self.tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        (self.lab.folder / ".ansible").mkdir()
        (self.lab.folder / ".ansible/collections").symlink_to(TOOLS / "collections")
        [patch] = blocks(section("first-steps", "Swap the roles into kubespray"), "sh")
        run("env", f"HOME={self.lab.folder}", "sh", "-c", patch)
        folder = self.inventory.parent / "group_vars/k8s_cluster"
        for name, value in CHANGED.items():
            _substitute(folder / "k8s-cluster.yml", rf"^{name}: .*", f"{name}: {value}")
        shutil.copy(Path(__file__).parent / "vars/offline.yml", folder / "zz-offline.yml")
        versions = stage_downloads(hosts)
        (folder / "zz-versions.yml").write_text(yaml.safe_dump(versions))
        # The sample makes every control-plane host a member, and kubespray refuses an etcd of two.
        _substitute(self.inventory, r"^\[etcd:children\]\nkube_control_plane$", "[etcd]")

    def add(self, host: Host, *groups: str) -> None:
        """Put a host last in these groups of the inventory."""
        for group in groups:
            _substitute(self.inventory, rf"^\[{group}\]\n(?:.+\n)*", rf"\g<0>{host.name} ansible_host={host.address}\n")

    def play_theirs(self, playbook: str, *args: str) -> Result:
        settings = {
            "ANSIBLE_CONFIG": str(self.tree / "ansible.cfg"),
            "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(self.lab.folder / "facts"),
        }
        lowered = [] if SOURCE else ["--extra-vars=minimal_ansible_version=2.17.0"]
        return self._play(self.tree / playbook, [f"--skip-tags={','.join(SKIPPED_TAGS)}", *lowered, *args], settings)

    def play_ours(self, playbook: str, *args: str) -> Result:
        """With the inventory alone: no ansible.cfg, defaults or cached facts of kubespray's."""
        return self._play(playbook, list(args), {})

    def _play(self, playbook: str | Path, args: list[str], settings: dict[str, str]) -> Result:
        [bundle] = TOOLS.glob("peers/lib/python3.??/site-packages")
        env = {"ANSIBLE_COLLECTIONS_PATH": f"{TOOLS / 'collections'}:{bundle}", **settings}
        if SOURCE:
            env["PYTHONPATH"] = f"{SOURCE}/lib"
        executable = TOOLS / "kubespray/bin/ansible-playbook"
        return self.lab.play(playbook, "--become", *args, inventory=self.inventory, env=env, executable=executable)


def _substitute(path: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    assert count == 1, f"{path} has {count} matches of {pattern}"
    path.write_text(text)


def stage_downloads(hosts: list[Host]) -> dict[str, str]:
    """Move the lab's programs to where kubespray's downloads go, so that kubespray installs them and their units."""
    first = hosts[0]
    kubernetes = first.run("kubeadm version --output=short").stdout.strip().removeprefix("v")
    etcd = first.run("etcd --version").stdout.split()[2]
    for host in hosts:
        host.run(f"""
            mkdir -p /tmp/releases/etcd-v{etcd}-linux-amd64
            cd /tmp/releases
            for name in kubeadm kubelet kubectl; do cp /usr/local/bin/$name $name-{kubernetes}-amd64; done
            cp /usr/local/bin/etcd etcd-v{etcd}-linux-amd64/
            tar -czf cni-plugins-linux-amd64-lab.tgz -C /usr/lib/cni loopback
            rm /usr/local/bin/* /etc/systemd/system/etcd*.service /etc/systemd/system/kubelet.service
            cp kubeadm-{kubernetes}-amd64 /usr/local/bin/kubeadm
            ln -s /usr/bin/etcdctl /usr/local/bin/
            systemctl daemon-reload
            # A lab host has no kernel modules to load.
            ln -s /bin/false /usr/local/bin/modinfo
            # kubespray raises this limit, which is the whole machine's, unless it is high enough.
            echo 8192 >/run/max_user_instances
            mount --bind /run/max_user_instances /proc/sys/fs/inotify/max_user_instances""")
    return {"kube_version": kubernetes, "etcd_version": etcd, "cni_version": "lab"}
