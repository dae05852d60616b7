"""A stacked etcd whose client port serves only gRPC."""

import json

import pytest
import yaml

from joining import assert_joined, join, members, retire
from lab import Cluster, wait_until

MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
FLAG = {"name": "listen-client-http-urls", "value": "https://0.0.0.0:2382"}


def restart_etcd(host, manifest):
    old = host.run("pidof etcd").stdout
    host.write(MANIFEST, manifest)
    wait_until(lambda: host.run("pidof etcd", check=False).stdout not in ("", old), "a new etcd", timeout=120)
    Cluster(host).wait_serving()


def store(cluster, configuration):
    patch = json.dumps({"data": {"ClusterConfiguration": yaml.safe_dump(configuration)}})
    cluster.kubectl("patch", "configmap", "kubeadm-config", "--namespace=kube-system", f"--patch={patch}")


@pytest.fixture
def configuration(lab):
    """The cluster's configuration, which does not know that its one member has the flag."""
    first, cluster = lab["cp1"], Cluster(lab["cp1"])
    retire(lab, lab["cp2"], lab["cp3"])
    stored = cluster.get("configmap", "kubeadm-config", "--namespace=kube-system")["data"]["ClusterConfiguration"]
    manifest = first.read(MANIFEST)
    restart_etcd(first, manifest.replace("    - etcd\n", f"    - etcd\n    - --{FLAG['name']}={FLAG['value']}\n"))
    yield yaml.safe_load(stored)
    retire(lab, lab["cp2"])
    store(cluster, yaml.safe_load(stored))
    restart_etcd(first, manifest)


def test_the_join_says_what_to_set_and_then_uses_it(lab, configuration):
    host, cluster = lab["cp2"], Cluster(lab["cp1"])
    host.write("/var/lib/etcd/member/old", "data that only the member list can explain")
    assert "etcd.local.extraArgs" in join(lab, host, check=False, kubeadm_join_retries=0).output

    configuration["etcd"]["local"]["extraArgs"] = [FLAG]
    store(cluster, configuration)
    assert join(lab, host).warnings == []
    assert_joined(cluster, host)
    assert members(lab["cp1"])[host.address]["name"] == "cp2"
