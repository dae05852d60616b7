"""What the scenarios of cluster_status and kubeadm_certs have in common."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lab import Host, Lab, Result
from lab.kubernetes import CERTS

STATUS = "keelson.kube.cluster_status"
RENEW = "keelson.kube.kubeadm_certs"
PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


@dataclass(frozen=True)
class Status:
    """One run of cluster_status, with its JSON report."""

    result: Result
    report: dict[str, Any]

    @property
    def found(self) -> set[tuple[str, str]]:
        return {(finding["host"], finding["kind"]) for finding in self.report["findings"]}

    def finding(self, host: str, kind: str) -> dict[str, str]:
        return next(f for f in self.report["findings"] if (f["host"], f["kind"]) == (host, kind))


def status(lab: Lab, *args: str, variables: dict[str, Any] | None = None, **options: Any) -> Status:
    """Run cluster_status, which must change nothing, and fail exactly when it has a finding."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "status.json")
        variables = {"cluster_status_json_file": str(file), **(variables or {})}
        result = lab.play(STATUS, *args, variables=variables, check=False, **options)
        print(result.output)
        found = Status(result, json.loads(file.read_text()))
    assert (result.changed, result.returncode != 0) == (set(), bool(found.found))
    return found


def shorten(host: Host, life: str, *names: str) -> None:
    """Have kubeadm itself issue these certificates again, to last only for a time such as "72h"."""
    version = "kubeadm.k8s.io/v1beta4"
    init = {"apiVersion": version, "kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": host.address}}
    cluster = {
        "apiVersion": version,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": host.run("kubeadm version --output=short").stdout.strip(),
        "certificatesDir": CERTS,
        "certificateValidityPeriod": life,
    }
    host.write("/tmp/shorten.yaml", yaml.safe_dump_all([init, cluster]))
    for name in names:
        host.run(f"kubeadm certs renew {name} --config /tmp/shorten.yaml")


def processes(host: Host) -> dict[str, str]:
    """The process ID of each static pod."""
    return {pod: host.run(f"pidof {pod}", check=False).stdout.strip() for pod in PODS}


def digests(host: Host) -> dict[str, str]:
    """The hash of each file that a renewal could touch, by its path."""
    listing = host.run("find /etc/kubernetes /root/.kube/config -type f -exec sha256sum {} +", check=False).stdout
    return {path: digest for digest, path in map(str.split, listing.splitlines())}


def served(host: Host, port: int, *options: str) -> str:
    """What openssl says of the certificate that a port presents."""
    connect = f"timeout 10 openssl s_client -connect {host.address}:{port} </dev/null 2>/dev/null"
    return host.run(f"{connect} | openssl x509 -noout {' '.join(options)}", check=False).stdout
