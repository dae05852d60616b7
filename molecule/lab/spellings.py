"""The other ways in which users spell a program's settings. Each means the same as kubeadm's and kubespray's way."""

import json
import shlex
from collections.abc import Mapping

import yaml

from .host import Host

PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def _two_items(flag: str) -> list[str]:
    name, _, value = flag.partition("=")
    return [flag] if value in ("", "true", "false") else [name, value]  # a switch takes no second item


def respell_manifests(host: Host, spelling: str) -> list[str]:
    """Spell the flags as "two items" or under "args", and etcd's with one dash. Return the pods that will restart."""
    changed = []
    for pod in PODS:
        path = f"/etc/kubernetes/manifests/{pod}.yaml"
        if not host.exists(path):
            continue
        manifest = yaml.safe_load(host.read(path))
        container = manifest["spec"]["containers"][0]
        program, *flags = container["command"]
        if not flags or not all(flag.startswith("--") and "=" in flag for flag in flags):
            continue  # it has been respelled
        if pod == "etcd":
            flags = [flag[1:] for flag in flags]
        container |= {
            "two items": {"command": [program, *(item for flag in flags for item in _two_items(flag))]},
            "args": {"command": [program], "args": flags},
        }[spelling]
        host.write("/etc/kubernetes/respelled", yaml.safe_dump(manifest), 0o600)
        host.run(f"mv /etc/kubernetes/respelled {path}")
        changed.append(pod)
    return changed


def etcd_unit_files(unit: str, settings: Mapping[str, str], source: str) -> dict[str, str]:
    """The files that give a unit these settings, which are etcd's variables without `ETCD_`, by their paths."""
    drop_in = f"/etc/systemd/system/{unit}.service.d/settings.conf"
    variables = "".join(f"ETCD_{name}={shlex.quote(value)}\n" for name, value in settings.items())
    flags = {name.lower().replace("_", "-"): value for name, value in settings.items()}
    without_file = "[Service]\nEnvironmentFile=\n"
    command = f"{without_file}ExecStart=\nExecStart=/usr/local/bin/etcd"
    match source:
        case "environment file":
            return {f"/etc/{unit}.env": variables}
        case "another file":
            path = f"/etc/default/{unit}"
            return {drop_in: f"{without_file}EnvironmentFile={path}\n", path: variables}
        case "drop-in":
            lines = (f'Environment="ETCD_{name}={value}"\n' for name, value in settings.items())
            return {drop_in: without_file + "".join(lines)}
        case "flags":
            words = (word for name, value in flags.items() for word in _two_items(f"-{name}={value}"))
            return {drop_in: f"{command} {' '.join(words)}\n"}
        case "config file":
            path = f"/etc/etcd/{unit}.yaml"
            return {drop_in: f"{command} --config-file {path}\n", path: _config_file(flags)}
    raise ValueError(f"etcd's settings cannot come from {source!r}")


def _config_file(flags: dict[str, str]) -> str:
    rest: dict[str, object] = dict(flags)
    for section, prefix in {"client-transport-security": "", "peer-transport-security": "peer-"}.items():
        files = {name: rest.pop(prefix + name) for name in ("trusted-ca-file", "cert-file", "key-file")}
        rest[section] = {**files, "client-cert-auth": json.loads(str(rest.pop(f"{prefix}client-cert-auth")))}
    return str(yaml.safe_dump(rest))
