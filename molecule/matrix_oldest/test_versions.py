"""The oldest kubeadm joins for real, and every one takes the configuration."""

import pytest
import yaml

from lab import Cluster, furnishing, programs
from support.joining import (
    IS_A_JOIN,
    WRAPPED,
    assert_a_learner_with_no_manifest_is_finished,
    assert_joined,
    assert_next_run_finishes,
    credentials,
    members,
    retire,
    run_module,
)


def test_every_node_has_joined(lab):
    cluster = Cluster(lab["cp1"])
    assert_joined(cluster, *lab.hosts)
    assert {node["status"]["nodeInfo"]["kubeletVersion"][:5] for node in cluster.nodes().values()} == {"v1.29"}


# Up to 1.32 the kubelet is in before etcd is, so these resume in another way than on 1.34.
@pytest.mark.parametrize("mark", ["to perform the TLS Bootstrap", "[etcd] Announced"])
def test_a_killed_join_is_finished(lab, mark):
    retire(lab, lab["cp3"], lab["w1"])
    assert_next_run_finishes(lab, {lab["cp3"]: mark, lab["w1"]: "to perform the TLS Bootstrap"})
    assert not members(lab["cp1"])[lab["cp3"].address].get("isLearner")
    for node in Cluster(lab["cp1"]).nodes().values():
        assert "kubeadm.alpha.kubernetes.io/cri-socket" in node["metadata"]["annotations"]


def test_a_learner_whose_manifest_was_never_written_is_added_again(lab):
    assert_a_learner_with_no_manifest_is_finished(lab, lab["cp3"])


@pytest.fixture(scope="module")
def arguments(lab):
    retire(lab, lab["cp3"], lab["w1"])
    upload = "kubeadm init phase upload-certs --upload-certs --config /etc/kubernetes/kubeadm-config.yaml"
    return credentials(lab["cp1"]) | {
        "certificate_key": lab["cp1"].run(upload).stdout.split()[-1],
        "cri_socket": "unix:///run/containerd/containerd.sock",
        "taints": [{"key": "a", "value": "1", "effect": "NoSchedule"}],
        "kubelet_extra_args": {"max-pods": 42, "node-labels": "a=b,c=d"},
        "patches_dir": "/tmp",
        "discovery_timeout": 90,
        "kubeadm_timeouts": {"tlsBootstrap": "2m"},
        "bin_dir": WRAPPED,
    }


@pytest.mark.parametrize("control_plane", [False, True], ids=["worker-token", "control-plane-file"])
@pytest.mark.parametrize("minor", range(29, 35))
def test_the_configuration_validates(lab, arguments, minor, control_plane):
    host, path = lab["cp3" if control_plane else "w1"], f"/tmp/join-{minor}.yaml"
    programs.kubernetes(f"1.{minor}")
    real = f"/opt/tools/kubernetes-1.{minor}/bin/kubeadm"
    host.write(f"{WRAPPED}/kubeadm", f'#!/bin/bash\n{IS_A_JOIN} && exit 1\nexec {real} "$@"\n', 0o755)
    if control_plane:
        furnishing.copy_files(lab["cp1"], host)
        info = Cluster(lab["cp1"]).get("configmap", "cluster-info", "--namespace=kube-public")["data"]["kubeconfig"]
        arguments = arguments | {"advertise_address": host.address, "discovery_file": "/tmp/info", "cluster_info": info}

    run_module(lab, host, control_plane=control_plane, config_path=path, **arguments)

    assert yaml.safe_load(host.read(path))["apiVersion"].endswith("v1beta3" if minor < 31 else "v1beta4")
    assert host.run(f"{real} config validate --config {path}").stdout == "ok\n"


def test_a_configuration_that_kubeadm_refuses_does_not_replace_the_last_one(lab, arguments):
    host = lab["w1"]
    host.write("/tmp/refused.yaml", "the last one")
    bad = arguments | {"bin_dir": "/opt/tools/kubernetes-1.34/bin", "kubeadm_timeouts": {"noSuchTimeout": 1}}
    result = run_module(lab, host, config_path="/tmp/refused.yaml", **bad)
    assert 'unknown field "timeouts.noSuchTimeout"' in result["msg"]
    assert host.read("/tmp/refused.yaml") == "the last one"
