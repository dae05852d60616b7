"""Finding the variables that have a role's prefix, and that the role would pass over."""

from __future__ import annotations

import difflib
from collections.abc import Mapping

from . import binaries
from .host_variables import HostVariables

# Ours that are no role's settings, and kubespray's.
OTHERS = (
    "endpoint_facts_cluster",
    "etcd_certs_report",
    "kubeadm_join_joined",
    "node_bootstrap_hosts",
    "etcd_snapshot_count",
    "kubeadm_join_control_plane",
    "kubeadm_join_phases_skip_default",
)


def warnings_of_unknown(role: str, variables: HostVariables) -> list[str]:
    """Return a warning for each. What a task has registered is no setting."""
    known: list[str] = binaries.declarations()["role_variables"].get(role, [])
    given = [name for name in variables.raw if name.startswith(f"{role}_") and variables.is_set(name)]
    return [
        f"{role} does not know the variable {name}, so it has no effect. "
        f"The nearest name is {difflib.get_close_matches(name, known, n=1, cutoff=0)[0]}."
        for name in sorted(given)
        if known and name not in (*known, *OTHERS) and not _is_result(variables.raw[name])
    ]


def _is_result(value: object) -> bool:
    return isinstance(value, Mapping) and "changed" in value
