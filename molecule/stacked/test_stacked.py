"""kubeadm's default: a control plane that joins a stacked etcd, and its repair."""

from lab import Cluster
from support.joining import (
    STACKED_PHASES,
    WRAPPED,
    assert_joined,
    assert_next_run_finishes,
    expire_kubelet_certificate,
    join,
    members,
    retire,
)

# The real kubeadm, less the phase that 1.36 has dropped.
NEWER_KUBEADM = """#!/bin/bash
set -o pipefail
{ /usr/local/bin/kubeadm "${@//control-plane-join\\/etcd/dropped-phase}" 2>&1 >&9 |
    sed 's,dropped-phase,control-plane-join/etcd,' >&2; } 9>&1
"""


def voters(lab):
    return sorted(member["name"] for member in members(lab["cp1"]).values() if not member.get("isLearner"))


def test_the_second_control_plane_is_a_voting_member(lab):
    assert_joined(Cluster(lab["cp1"]), lab["cp1"], lab["cp2"])
    assert voters(lab) == ["cp1", "cp2"]


def test_a_join_killed_before_the_promotion_is_finished(lab):
    retire(lab, lab["cp2"])
    assert_next_run_finishes(lab, {lab["cp2"]: STACKED_PHASES["before-promotion"]})
    assert voters(lab) == ["cp1", "cp2"]


def test_an_expired_kubelet_is_repaired_by_a_kubeadm_that_lacks_the_old_etcd_phase(lab):
    host, cluster = lab["cp2"], Cluster(lab["cp1"])
    host.write(f"{WRAPPED}/kubeadm", NEWER_KUBEADM, 0o755)
    host.run("systemctl stop kubelet")
    etcd = host.run("pidof etcd").stdout
    expire_kubelet_certificate(lab, host, "/var/lib/kubelet/pki/kubelet-client-current.pem")
    cluster.kubectl("delete", "node", "cp2")  # spares the wait for it to stop being Ready
    inventory = lab.inventory()
    inventory.host_vars = {"cp2": {"bin_dir": WRAPPED}}

    result = join(lab, host, inventory=inventory)

    assert "--skip-phases=control-plane-prepare,check-etcd,etcd-join " in result.output
    assert_joined(cluster, host)
    assert host.run("pidof etcd").stdout == etcd
