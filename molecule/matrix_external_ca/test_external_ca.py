"""External CA mode."""

from lab import Cluster
from lab.kubernetes import CERTS
from matrix_external_ca.authority import issue
from support.joining import assert_joined, join, kill_join, retire, secrets


def placed(host):
    return host.run(f"find {CERTS} /etc/kubernetes/*.conf -type f -exec sha256sum {{}} +").stdout.splitlines()


def test_every_node_has_joined_with_no_ca_key_anywhere(lab):
    cluster = Cluster(lab["cp1"])
    assert_joined(cluster, *lab.hosts)
    assert "kubeadm-certs" not in secrets(cluster)
    assert "id-ecPublicKey" in lab["w1"].run(f"openssl x509 -text -in {CERTS}/ca.crt").stdout
    assert not [host for host in lab.hosts if host.exists(f"{CERTS}/ca.key")]


def test_missing_certificates_are_named_and_placed_ones_survive_a_killed_join(lab):
    hosts = lab["cp3"], lab["w1"]
    retire(lab, *hosts)
    assert "place them first" in join(lab, hosts[0], check=False).output
    for host in hosts:
        issue(lab, host)
    before = {host: set(placed(host)) for host in hosts}

    kill_join(lab, dict.fromkeys(hosts, "[kubelet-start] Writing kubelet configuration"))
    join(lab, *hosts)

    assert_joined(Cluster(lab["cp1"]), *hosts)
    for host in hosts:
        assert before[host] <= set(placed(host))
