"""What users' clusters have beside kubeadm's files, where kubespray puts it. The texts are in furniture/."""

import base64
import hashlib
import secrets
from pathlib import Path
from string import Template
from typing import Any

from .host import Host
from .programs import NGINX_IMAGE, SANDBOX_IMAGE

SCHEDULER_CONFIG = "/etc/kubernetes/kubescheduler-config.yaml"
ENCRYPTION_CONFIG = "/etc/kubernetes/ssl/secrets_encryption.yaml"
AUDIT_POLICY_DIR = "/etc/kubernetes/audit-policy"
AUDIT_LOG_DIR = "/var/log/kubernetes/audit"
ADMISSION_DIR = "/etc/kubernetes/admission-controls"
ROOT_KUBECONFIG = "/root/.kube/config"
NGINX_CONFIG = "/etc/nginx/nginx.conf"
NGINX_MANIFEST = "/etc/kubernetes/manifests/nginx-proxy.yml"
PASSWORD = "only-an-api-server-with-the-key-reads-this"

# What kubeadm does not carry to a joining host: each path, with the name of its text.
CONTROL_PLANE_FILES = {
    SCHEDULER_CONFIG: "kubescheduler-config.yaml",
    ENCRYPTION_CONFIG: "secrets_encryption.yaml",
    f"{AUDIT_POLICY_DIR}/apiserver-audit-policy.yaml": "audit-policy.yaml",
    f"{ADMISSION_DIR}/admission-controls.yaml": "admission-controls.yaml",
    f"{ADMISSION_DIR}/podsecurity.yaml": "podsecurity.yaml",
}
FLAGS = {
    "apiServer": {
        "encryption-provider-config": ENCRYPTION_CONFIG,
        "audit-policy-file": f"{AUDIT_POLICY_DIR}/apiserver-audit-policy.yaml",
        "audit-log-path": "/var/log/apiserver/kube-apiserver-audit.log",
        "admission-control-config-file": "/etc/kubernetes/admission/admission-controls.yaml",
    },
    "scheduler": {"config": SCHEDULER_CONFIG},
}
# None has a pathType, so the runtime makes a folder of any that is missing.
VOLUMES = {
    "apiServer": [
        {"name": "audit-policy", "hostPath": AUDIT_POLICY_DIR, "mountPath": AUDIT_POLICY_DIR},
        {"name": "audit-logs", "hostPath": AUDIT_LOG_DIR, "mountPath": "/var/log/apiserver"},
        {"name": "admission", "hostPath": ADMISSION_DIR, "mountPath": "/etc/kubernetes/admission"},
    ],
    "scheduler": [{"name": "config", "hostPath": SCHEDULER_CONFIG, "mountPath": SCHEDULER_CONFIG, "readOnly": True}],
}


def _text(name: str, **values: str) -> str:
    return Template((Path(__file__).parent / "furniture" / name).read_text()).substitute(values)


def furnish_first_host(host: Host, configuration: dict[str, Any]) -> None:
    """Write the control plane's files, and name them in the ClusterConfiguration that is to found the cluster."""
    key = base64.b64encode(secrets.token_bytes(32)).decode()
    for path, name in CONTROL_PLANE_FILES.items():
        host.write(path, _text(name, key=key), 0o640)
    for component, flags in FLAGS.items():
        settings = configuration[component] = dict(configuration.get(component, {}))
        if configuration["apiVersion"].endswith("v1beta3"):
            settings["extraArgs"] = flags | settings.get("extraArgs", {})
        else:
            listed = [{"name": name, "value": value} for name, value in flags.items()]
            settings["extraArgs"] = listed + settings.get("extraArgs", [])
        settings["extraVolumes"] = VOLUMES[component] + settings.get("extraVolumes", [])


def copy_files(peer: Host, host: Host) -> None:
    """What the user of the module alone has to do by hand."""
    for path in CONTROL_PLANE_FILES:
        host.write(path, peer.read(path), 0o640)


def workloads() -> str:
    return _text("workloads.yaml", image=SANDBOX_IMAGE, password=PASSWORD)


def proxy_files(control_plane: list[Host]) -> dict[str, str]:
    """The text of each file of a worker's nginx, for these hosts."""
    config = _text("nginx.conf", servers="\n".join(f"    server {host.address}:6443;" for host in control_plane))
    checksum = hashlib.sha1(config.encode()).hexdigest()
    return {NGINX_CONFIG: config, NGINX_MANIFEST: _text("nginx-proxy.yml", checksum=checksum, image=NGINX_IMAGE)}


def install_proxy(worker: Host, control_plane: list[Host]) -> None:
    """As kubespray does before a worker joins."""
    files = proxy_files(control_plane)
    worker.run("mkdir -p -m 700 /etc/nginx")
    worker.write(NGINX_CONFIG, files[NGINX_CONFIG], 0o755)
    worker.write(NGINX_MANIFEST, files[NGINX_MANIFEST], 0o640)
