"""A stacked etcd whose client port serves only gRPC."""

import pytest

from lab import Cluster, wait_until
from support.joining import assert_joined, join, members, retire

MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
FLAG = {"name": "listen-client-http-urls", "value": "https://0.0.0.0:2382"}


def restart_etcd(host, manifest):
    old = host.run("pidof etcd").stdout
    host.write(MANIFEST, manifest)
    wait_until(lambda: host.run("pidof etcd", check=False).stdout not in ("", old), "a new etcd", timeout=120)
    Cluster(host).wait_serving()


@pytest.fixture
def only_grpc(lab):
    """The cluster's configuration does not know that its one member has the flag."""
    first = lab["cp1"]
    retire(lab, lab["cp2"], lab["cp3"])
    manifest = first.read(MANIFEST)
    restart_etcd(first, manifest.replace("    - etcd\n", f"    - etcd\n    - --{FLAG['name']}={FLAG['value']}\n"))
    yield
    retire(lab, lab["cp2"])
    restart_etcd(first, manifest)


@pytest.mark.usefixtures("only_grpc")
def test_the_join_needs_no_setting(lab):
    host, cluster = lab["cp2"], Cluster(lab["cp1"])
    host.write("/var/lib/etcd/member/old", "data that only the member list can explain")
    assert join(lab, host).warnings == []
    assert_joined(cluster, host)
    assert members(lab["cp1"])[host.address]["name"] == "cp2"
