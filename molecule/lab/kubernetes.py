"""`kubeadm init` on a full host, laid out as kubespray does it, and kubectl against the result."""

import json
import shlex
import subprocess
from typing import Any

import yaml

from . import furnishing
from .etcd import Etcd
from .host import Host
from .system import wait_until

CONFIG = "/etc/kubernetes/kubeadm-config.yaml"
CERTS = "/etc/kubernetes/ssl"
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "oomScoreAdj": 0,
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    # The disk is this machine's, and no image could be pulled again.
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
}
# Otherwise each restart of an API server waits twice as long as the one before. It needs 1.32.
QUICK_RESTARTS = {
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
    "crashLoopBackOff": {"maxContainerRestartPeriod": "2s"},
}


class Cluster:
    """A cluster, seen from one of its control-plane hosts."""

    def __init__(self, host: Host, port: int = 6443) -> None:
        self.host = host
        self.port = port

    def init(self, etcd: Etcd | None = None, *, bare: bool = False, **settings: object) -> None:
        """Make the cluster, with stacked etcd unless one is given. Settings go into its ClusterConfiguration.

        Unless it is bare, it is furnished as users' clusters are.
        """
        version = "v1beta3" if self.host.platform.kubernetes < "1.31" else "v1beta4"
        init = {
            "apiVersion": f"kubeadm.k8s.io/{version}",
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": self.host.address, "bindPort": self.port},
            "skipPhases": ["addon/kube-proxy", "addon/coredns"],
        }
        cluster: dict[str, object] = {
            "apiVersion": f"kubeadm.k8s.io/{version}",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": self.host.run("kubeadm version --output=short").stdout.strip(),
            "controlPlaneEndpoint": f"{self.host.address}:{self.port}",
            "certificatesDir": CERTS,
            "apiServer": {"certSANs": ["localhost", "127.0.0.1", self.host.address6]},
        }
        if etcd:
            pair = f"{etcd.certs}/node-{self.host.name}"
            files = {"caFile": f"{etcd.certs}/ca.pem", "certFile": f"{pair}.pem", "keyFile": f"{pair}-key.pem"}
            cluster["etcd"] = {"external": {"endpoints": etcd.endpoints, **files}}
        kubelet = KUBELET if self.host.platform.kubernetes < "1.32" else {**KUBELET, **QUICK_RESTARTS}
        cluster |= settings
        if not bare:
            furnishing.furnish_first_host(self.host, cluster)
        self.host.write(CONFIG, yaml.safe_dump_all([init, cluster, kubelet]))
        self.host.run(f"kubeadm init --config {CONFIG} --skip-token-print")
        if not bare:
            self.host.run(f"install -D -m 600 /etc/kubernetes/admin.conf {furnishing.ROOT_KUBECONFIG}")
            self.kubectl("create", "--filename=-", stdin=furnishing.workloads())

    def kubectl(self, *args: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run kubectl against this host's own API server."""
        server = f"https://{self.host.address}:{self.port}"
        command = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", f"--server={server}"]
        return self.host.run(shlex.join([*command, "--request-timeout=20s", *args]), stdin=stdin, check=check)

    def get(self, *args: str) -> Any:
        return json.loads(self.kubectl("get", *args, "--output=json").stdout)

    def nodes(self) -> dict[str, Any]:
        return {node["metadata"]["name"]: node for node in self.get("nodes")["items"]}

    def wait_serving(self) -> None:
        def serving() -> bool:
            return self.kubectl("get", "--raw=/readyz", check=False).returncode == 0

        wait_until(serving, f"the API server of {self.host}", timeout=180, every=1)

    def wait_ready(self, *names: str) -> None:
        self.kubectl("wait", "--for=condition=Ready", "--timeout=180s", *(f"node/{name}" for name in names))
