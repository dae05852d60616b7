"""What the scenarios of a cluster's upkeep have in common."""

import contextlib
import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from lab import Cluster, Host, wait_until

ENDPOINTS = "keelson.kube.kubeadm_endpoints"
LEAVE = "keelson.kube.kubeadm_leave"
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
# By default the cluster takes 50 s to notice that a kubelet is gone.
QUICK_NOTICE = {"controllerManager": {"extraArgs": [{"name": "node-monitor-grace-period", "value": "25s"}]}}
# It writes through whichever API server takes the write, as a client behind a balancer would.
WRITER = """
import itertools, json, os, ssl, sys, time, urllib.request
context = ssl.create_default_context(cafile="/tmp/writer/ca.crt")
context.load_cert_chain("/tmp/writer/pair.pem")
servers = sys.argv[1:]
for number in itertools.count():
    if os.path.exists("/tmp/writer/stop"):
        break
    body = json.dumps({"metadata": {"name": f"written-{number}"}}).encode()
    url = f"https://{servers[0]}:6443/api/v1/namespaces/default/configmaps"
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    try:
        urllib.request.urlopen(request, timeout=2, context=context).close()
        print(time.monotonic(), f"written-{number}", flush=True)
    except OSError:
        servers.append(servers.pop(0))
    time.sleep(0.3)
"""


@dataclass
class Writes:
    """The ConfigMaps whose creation was acknowledged, and when."""

    moments: dict[str, float] = field(default_factory=dict)
    end: float = 0

    @property
    def went_on_to_the_end(self) -> bool:
        return max(self.moments.values()) > self.end - 10

    @property
    def longest_pause(self) -> float:
        return max(later - earlier for earlier, later in itertools.pairwise(self.moments.values()))

    def lost_from(self, cluster: Cluster) -> set[str]:
        return set(self.moments) - {item["metadata"]["name"] for item in cluster.get("configmaps")["items"]}


@contextlib.contextmanager
def writing(client: Host, servers: list[Host], *, through_proxy: bool = False) -> Iterator[Writes]:
    """Keep writing from one host, with the credentials of the first server's administrator."""
    view = "kubectl --kubeconfig=/etc/kubernetes/admin.conf config view --raw --output=jsonpath"
    for name, fields in {
        "ca.crt": ["clusters[0].cluster.certificate-authority"],
        "pair.pem": ["users[0].user.client-certificate", "users[0].user.client-key"],
    }.items():
        texts = (servers[0].run(f"{view}='{{.{path}-data}}' | base64 -d").stdout for path in fields)
        client.write(f"/tmp/writer/{name}", "".join(texts))
    client.run("rm -f /tmp/writer/stop")
    addresses = ["127.0.0.1"] if through_proxy else [server.address for server in servers]
    command = client.command("/usr/bin/python3", "-c", WRITER, *addresses)
    writes = Writes()
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log) as writer:
        try:
            yield writes
        finally:
            writes.end = time.monotonic()
            client.write("/tmp/writer/stop", "")
        writer.wait()
        log.seek(0)
        writes.moments = {name: float(moment) for moment, name in map(str.split, log)}


def flag(host: Host, name: str) -> str:
    """A flag in the manifest of the host's API server."""
    container = yaml.safe_load(host.read(MANIFEST))["spec"]["containers"][0]
    words = [part for word in container["command"] + container.get("args", []) for part in word.split("=", 1)]
    return str(words[words.index(f"--{name}") + 1])


def server_in(kubeconfig: str) -> str:
    return str(yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]["server"])


def url_of(host: Host, port: int = 6443) -> str:
    return f"https://{host.address}:{port}"


def stored(cluster: Cluster, name: str) -> str:
    """The text in one of the ConfigMaps that hold addresses."""
    namespace, key = {
        "kubeadm-config": ("kube-system", "ClusterConfiguration"),
        "cluster-info": ("kube-public", "kubeconfig"),
        "kube-proxy": ("kube-system", "kubeconfig.conf"),
    }[name]
    return str(cluster.get("configmap", name, f"--namespace={namespace}")["data"][key])


def wait_not_ready(cluster: Cluster, name: str) -> None:
    """Wait until the cluster has noticed that a kubelet is gone."""

    def is_unknown() -> bool:
        condition = '{.status.conditions[?(@.type=="Ready")].status}'
        return cluster.kubectl("get", "node", name, f"--output=jsonpath={condition}", check=False).stdout == "Unknown"

    wait_until(is_unknown, f"the Node {name} to stop being Ready", timeout=180, every=2)
