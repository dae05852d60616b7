"""Test hosts in Linux namespaces, reached over real SSH. See molecule/README.md."""

from .etcd import Etcd
from .host import Host
from .inventory import Inventory, Platform
from .kubernetes import Cluster
from .lab import Lab
from .play import ANSIBLES, Play, Recap, Result
from .system import ROOT, LabError, wait_until

__all__ = [
    "ANSIBLES",
    "ROOT",
    "Cluster",
    "Etcd",
    "Host",
    "Inventory",
    "Lab",
    "LabError",
    "Platform",
    "Play",
    "Recap",
    "Result",
    "wait_until",
]
