"""An external CA with an ECDSA key. Each host's files are issued beforehand, and no CA key is left on it."""

import yaml

from lab import Cluster, Host, Lab
from lab.kubernetes import CERTS

ALGORITHM = {"encryptionAlgorithm": "ECDSA-P256"}
CA_KEYS = ("ca.key", "front-proxy-ca.key", "etcd/ca.key")
SHARED = (*CA_KEYS, "ca.crt", "front-proxy-ca.crt", "etcd/ca.crt", "sa.key", "sa.pub")


def issue(lab: Lab, host: Host) -> None:
    """The first call makes the CA, which is kept in the lab's folder."""
    vault = lab.folder / "authority"
    common = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    documents = [
        common | {"kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": host.address}},
        common
        | ALGORITHM
        | {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": host.run("kubeadm version --output=short").stdout.strip(),
            "controlPlaneEndpoint": f"{lab['cp1'].address}:6443",
            "certificatesDir": CERTS,
            "apiServer": {"certSANs": ["localhost", "127.0.0.1", host.address6]},
        },
    ]
    host.write("/tmp/issue.yaml", yaml.safe_dump_all(documents))
    for name in SHARED if vault.exists() else ():
        host.write(f"{CERTS}/{name}", (vault / name).read_text())
    control_plane = "kube_control_plane" in host.platform.groups
    for phase in ("certs all", "kubeconfig all") if control_plane else ("kubeconfig kubelet",):
        host.run(f"kubeadm init phase {phase} --config /tmp/issue.yaml")
    if not control_plane:  # the phase points the kubelet at an API server on its own host
        host.run(f"sed -i 's/{host.address}/{lab['cp1'].address}/' /etc/kubernetes/kubelet.conf")
    (vault / "etcd").mkdir(parents=True, exist_ok=True)
    for name in SHARED:
        (vault / name).write_text(host.read(f"{CERTS}/{name}"))
        if name in CA_KEYS or (not control_plane and name != "ca.crt"):
            host.run(f"rm {CERTS}/{name}")


if __name__ == "__main__":
    running = Lab("matrix_external_ca")
    for each in running.hosts:
        issue(running, each)
    Cluster(running["cp1"]).init(None, **ALGORITHM)
