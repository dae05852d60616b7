"""What a host must be able to do once it has joined a furnished cluster."""

import base64
import json

from lab import Cluster, Host
from lab.furnishing import CONTROL_PLANE_FILES, PASSWORD, proxy_files
from lab.programs import SANDBOX_IMAGE
from support.upkeep import server_in


def assert_serves_the_secret(host: Host, peer: Host) -> None:
    """The host has its peer's files, and its own API server opens the Secret for root's own kubeconfig."""
    for path in CONTROL_PLANE_FILES:
        assert (host.read(path), host.path(path).stat().st_mode) == (peer.read(path), peer.path(path).stat().st_mode)
    ask = f"kubectl --server=https://{host.address}:6443 --namespace=tenant get secret password --output=json"
    assert base64.b64decode(json.loads(host.run(ask).stdout)["data"]["password"]).decode() == PASSWORD
    assert host.run("pidof kube-scheduler").stdout


def assert_run_a_pod(cluster: Cluster, *hosts: Host) -> None:
    """The scheduler places a pod on each host, and its kubelet fetches the Secret for it."""
    for host in hosts:
        spec = {
            "nodeSelector": {"kubernetes.io/hostname": host.name},
            "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": "idle", "image": SANDBOX_IMAGE, "envFrom": [{"secretRef": {"name": "password"}}]}],
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"on-{host.name}"}, "spec": spec}
        cluster.kubectl("create", "--namespace=tenant", "--filename=-", stdin=json.dumps(pod))
    pods = [f"pod/on-{host.name}" for host in hosts]
    cluster.kubectl("wait", "--namespace=tenant", "--for=condition=Ready", "--timeout=120s", *pods)
    cluster.kubectl("delete", "--namespace=tenant", *pods)


def assert_uses_its_proxy(worker: Host, control_plane: list[Host]) -> None:
    """The proxy's files are what the lab would write for these hosts, and the kubelet goes through it."""
    wanted = proxy_files(control_plane)
    assert {path: worker.read(path) for path in wanted} == wanted
    assert server_in(worker.read("/etc/kubernetes/kubelet.conf")) == "https://localhost:6443"
    worker.run("kubectl --kubeconfig=/etc/kubernetes/kubelet.conf get --raw=/version")
