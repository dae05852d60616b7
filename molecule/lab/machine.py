"""What this machine can run."""

import os
import platform
import shutil

from .cgroup import CONTROLLERS, MOUNTS
from .inventory import Platform


def obstacle(platforms: list[Platform]) -> str:
    """Why these hosts cannot boot here, or nothing if they can."""
    if os.geteuid() != 0:
        return "the lab makes namespaces and mounts, so it needs root"
    if not any(host.kubernetes for host in platforms):
        return ""
    if platform.machine() != "x86_64":
        return f"hosts that run kubelet need amd64, and this machine is {platform.machine()}"
    if not all((MOUNTS / controller / "tasks").exists() for controller in CONTROLLERS):
        return "hosts that run kubelet need cgroup v1: boot with systemd.unified_cgroup_hierarchy=0"
    if not shutil.which("micromamba"):
        return "hosts that run kubelet get it from conda-forge: install micromamba"
    return ""
