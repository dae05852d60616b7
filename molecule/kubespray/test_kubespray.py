"""kubespray's own plays build and grow a cluster with our roles swapped in. Each test goes on from the one before."""

import json

import pytest
from checkout import CHANGED, LOCAL_BALANCER_PORT, Checkout, stage_downloads

from lab import Cluster, Etcd, furnishing
from lab.etcd import CERTS
from support.furnished import assert_run_a_pod

PORT = CHANGED["kube_apiserver_port"]
THEIRS = ("cp1", "cp2", "w1")  # the hosts that kubespray installs
# What vars/offline.yml gives the kubelets that kubespray installs.
LAB_KUBELET = {
    "cgroup-driver": "cgroupfs",
    "oom-score-adj": "0",
    "fail-swap-on": "false",
    "make-iptables-util-chains": "false",
    "image-gc-high-threshold": "100",
    "eviction-hard": "nodefs.available<0%",
}
PROXY = (furnishing.NGINX_CONFIG, furnishing.NGINX_MANIFEST)
WRITTEN_BY_US = {
    "cp3": (
        furnishing.SCHEDULER_CONFIG,
        furnishing.ENCRYPTION_CONFIG,
        furnishing.ROOT_KUBECONFIG,
    ),
    "w1": PROXY,
    "w2": PROXY,
}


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
    kubespray.create([lab[name] for name in THEIRS])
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
    assert_we_joined(kubespray.play_theirs("scale.yml", "--limit=w1"), cluster, worker)
    assert etcd_files(lab["cp1"]) > before
    assert f"server: https://localhost:{LOCAL_BALANCER_PORT}\n" in worker.read("/etc/kubernetes/kubelet.conf")


def test_it_grows_etcd_from_one_member_to_three(lab, kubespray, cluster):
    for name in ("cp2", "w1"):
        kubespray.add(lab[name], "etcd")
    result = kubespray.play_theirs("cluster.yml", "--tags=etcd")
    assert "add w1 to etcd as a learner" in result.output
    etcd = Etcd([lab[name] for name in THEIRS])
    etcd.wait_healthy()
    assert etcd.ctl("member", "list").stdout.count(", started, ") == 3
    for name in ("cp1", "cp2"):
        manifest = lab[name].read("/etc/kubernetes/manifests/kube-apiserver.yaml")
        assert all(url in manifest for url in etcd.endpoints)
    assert cluster.get("configmap", "written")["data"] == {"through": "cp1"}


def test_our_playbooks_alone_change_nothing_afterwards(lab, kubespray):
    before = [etcd_files(lab[name]) for name in THEIRS]
    result = kubespray.play_ours("keelson.kube.site", "--diff", "--extra-vars=kubeadm_join_api_timeout=20s")
    assert (set(result.recap), result.changed) == ({"cp1", "cp2", "w1"}, set()), result.output
    assert [etcd_files(lab[name]) for name in THEIRS] == before


def test_our_playbook_alone_joins_a_blank_control_plane_host_and_a_blank_worker(lab, kubespray, cluster):
    cluster.kubectl("create", "namespace", "tenant")
    cluster.kubectl("create", "secret", "generic", "password", "--namespace=tenant", "--from-literal=password=unread")
    assert "k8s:enc:" in Etcd([lab["cp1"]]).ctl("get", "/registry/secrets/tenant/password").stdout
    kubespray.add(lab["cp3"], "kube_control_plane")
    kubespray.add(lab["w2"], "kube_node")
    variables = json.dumps({"kubeadm_join_kubelet_extra_args": LAB_KUBELET})

    output = kubespray.play_ours("keelson.kube.site", f"--extra-vars={variables}").output
    print(output)
    assert "were left alone" not in " ".join(output.split())

    cluster.wait_ready("cp3", "w2")
    ask = f"kubectl --server=https://{lab['cp3'].address}:{PORT} --namespace=tenant get secret password"
    assert lab["cp3"].run(f"{ask} --output=jsonpath={{.data.password}} | base64 -d").stdout == "unread"
    assert_run_a_pod(cluster, lab["cp3"], lab["w2"])
    assert f"server: https://localhost:{LOCAL_BALANCER_PORT}\n" in lab["w2"].read("/etc/kubernetes/kubelet.conf")
    for name in ("w1", "w2"):
        assert f"server {lab['cp3'].address}:{PORT};" in lab[name].read(furnishing.NGINX_CONFIG)


def test_kubesprays_next_run_changes_nothing_that_we_wrote(lab, kubespray, cluster):
    def written():
        return {
            (name, path): lab[name].run(f"sha256sum {path}; stat --format='%a %U' {path}").stdout
            for name, paths in WRITTEN_BY_US.items()
            for path in paths
        }

    before = written()
    stage_downloads([lab["cp3"], lab["w2"]])
    result = kubespray.play_theirs("cluster.yml")
    assert "Nginx-proxy | Write static pod" in result.output
    assert written() == before
    cluster.wait_ready(*(host.name for host in lab.hosts))
