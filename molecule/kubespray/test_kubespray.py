"""kubespray's own plays build and grow a cluster with our roles swapped in. Each test goes on from the one before."""

import pytest
from checkout import CHANGED, LOCAL_BALANCER_PORT, Checkout, stand_in_for_nginx

from lab import Cluster, Etcd
from lab.etcd import CERTS

PORT = CHANGED["kube_apiserver_port"]


@pytest.fixture(scope="module")
def kubespray(lab):
    return Checkout(lab)


@pytest.fixture(scope="module")
def cluster(lab):
    return Cluster(lab["cp1"], PORT)


def etcd_files(host):
    return set(host.run(f"cd {CERTS}; sha256sum *.pem").stdout.splitlines())


def assert_we_joined(result, cluster, host):
    assert f"{host.name} is to join" in result.output
    cluster.wait_ready(host.name)
    host.run(f"openssl verify -CAfile {CERTS}/ca.pem {CERTS}/node-{host.name}.pem")


def test_kubespray_installs_etcd_and_a_cluster_on_our_certificates(lab, kubespray, cluster):
    first = lab["cp1"]
    kubespray.create()
    kubespray.add(first, "kube_control_plane", "etcd", "kube_node")
    result = kubespray.play_theirs("cluster.yml")
    assert "TASK [keelson.kube.etcd_certs : " in result.output
    assert not first.exists("/etc/ssl/etcd/openssl.conf")  # kubespray's own tasks write it
    assert Etcd([first]).healthy(first)
    names = first.run(f"openssl x509 -in {CERTS}/member-cp1.pem -noout -ext subjectAltName").stdout
    assert f"DNS:etcd.kube-system.svc.{CHANGED['cluster_name']}" in names
    cluster.wait_ready("cp1")


def test_it_adds_a_control_plane_host_under_limit(lab, kubespray, cluster):
    before = etcd_files(lab["cp1"])
    kubespray.add(lab["cp2"], "kube_control_plane")
    assert_we_joined(kubespray.play_theirs("cluster.yml", "--limit=cp2"), cluster, lab["cp2"])
    assert etcd_files(lab["cp1"]) > before
    cluster.kubectl("create", "configmap", "written", "--from-literal=through=cp1")
    second = Cluster(lab["cp2"], PORT)
    second.wait_serving()
    assert second.get("configmap", "written")["data"] == {"through": "cp1"}


def test_it_adds_a_worker_under_limit(lab, kubespray, cluster):
    worker, before = lab["w1"], etcd_files(lab["cp1"])
    kubespray.add(worker, "kube_node")
    stand_in_for_nginx(worker, lab["cp1"])
    assert_we_joined(kubespray.play_theirs("scale.yml", "--limit=w1"), cluster, worker)
    assert etcd_files(lab["cp1"]) > before
    assert f"server: https://localhost:{LOCAL_BALANCER_PORT}\n" in worker.read("/etc/kubernetes/kubelet.conf")


def test_it_grows_etcd_from_one_member_to_three(lab, kubespray, cluster):
    for name in ("cp2", "w1"):
        kubespray.add(lab[name], "etcd")
    result = kubespray.play_theirs("cluster.yml", "--tags=etcd")
    assert "add w1 to etcd as a learner" in result.output
    etcd = Etcd(lab.hosts)
    etcd.wait_healthy()
    assert etcd.ctl("member", "list").stdout.count(", started, ") == 3
    for name in ("cp1", "cp2"):
        manifest = lab[name].read("/etc/kubernetes/manifests/kube-apiserver.yaml")
        assert all(url in manifest for url in etcd.endpoints)
    assert cluster.get("configmap", "written")["data"] == {"through": "cp1"}


def test_our_playbooks_alone_change_nothing_afterwards(lab, kubespray):
    before = [etcd_files(host) for host in lab.hosts]
    result = kubespray.play_ours("keelson.kube.site", "--diff", "--extra-vars=kubeadm_join_api_timeout=20s")
    assert (set(result.recap), result.changed) == ({"cp1", "cp2", "w1"}, set()), result.output
    assert [etcd_files(host) for host in lab.hosts] == before
