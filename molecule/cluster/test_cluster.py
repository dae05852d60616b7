"""The main job: three control-plane hosts and a worker, on an external etcd with our certificates."""

import re

import pytest

from lab import Cluster, Etcd, furnishing, wait_until
from support.awx import Awx
from support.expiring import RENEW, shorten, status
from support.furnished import assert_run_a_pod, assert_serves_the_secret, assert_uses_its_proxy
from support.joining import (
    CONTROL_PLANE_PHASES,
    PLAYBOOK,
    assert_joined,
    assert_next_run_finishes,
    retire,
    secrets,
    snapshot,
)

TOKEN = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")
# The kubelet starts a static pod's container again when it ends. A controller manager would go on with stale watches.
RESTART_API_SERVER = "/usr/local/bin/restart-kube-apiserver"
RESTART_SCRIPT = """#!/bin/sh -e
kill -KILL $(pidof kube-apiserver kube-controller-manager)
sleep 1
until kubectl --kubeconfig /etc/kubernetes/admin.conf -s https://127.0.0.1:6443 get --raw /readyz; do sleep 1; done
"""


@pytest.fixture(scope="module")
def cluster(lab):
    return Cluster(lab["cp1"])


def assert_write_is_read_everywhere(lab, name):
    Cluster(lab["cp2"]).kubectl("create", "configmap", name, "--from-literal=through=cp2")
    for host in ("cp1", "cp3"):
        assert Cluster(lab[host]).get("configmap", name)["data"] == {"through": "cp2"}


def test_all_four_nodes_are_ready(lab, cluster):
    assert_joined(cluster, *lab.hosts)
    assert sorted(cluster.nodes()) == ["cp1", "cp2", "cp3", "w1"]


def test_a_write_through_one_api_server_is_read_through_the_others(lab):
    assert_write_is_read_everywhere(lab, "first")


def test_the_hosts_that_joined_serve_an_encrypted_secret_and_run_a_pod(lab, cluster):
    stored = Etcd(lab.group("etcd")).ctl("get", "/registry/secrets/tenant/password").stdout
    assert ("k8s:enc:secretbox" in stored, furnishing.PASSWORD in stored) == (True, False)
    for name in ("cp2", "cp3"):
        assert_serves_the_secret(lab[name], lab["cp1"])
    assert_uses_its_proxy(lab["w1"], lab.group("kube_control_plane"))
    assert_run_a_pod(cluster, lab["cp3"], lab["w1"])


def test_the_joins_left_no_credentials_behind(cluster):
    assert len(secrets(cluster)) == 1  # the token of kubeadm init


def test_a_converged_run_is_one_session_a_host_and_creates_nothing(lab, cluster):
    inventory = lab.inventory()
    inventory.host_vars = {host.name: {"ip": host.address} for host in lab.hosts}
    before, sessions = secrets(cluster), lab.sessions()
    result = lab.play(PLAYBOOK, inventory=inventory)
    assert (result.changed, result.warnings, lab.sessions() - sessions) == (set(), [], 4)
    assert secrets(cluster) == before


def test_a_certificate_near_its_end_is_the_only_finding_and_is_renewed(lab):
    shorten(lab["cp2"], "72h", "admin.conf")
    assert status(lab).found == {("cp2", "certificate_due")}
    assert lab.play(RENEW).changed == {"cp2"}


def test_the_templates_for_awx_run_with_their_defaults(lab, tmp_path):
    launch = Awx(lab, tmp_path).launch
    for name in ("cluster, status", "certificates, renew", "nodes, join", "endpoints, update"):
        assert (name, launch(f"Kubernetes {name}")[0]) == (name, "successful")
    status, artifacts = launch("Kubernetes nodes, remove", "--check", kubeadm_leave_hosts="w1")
    assert (status, "left" in artifacts["kubeadm_leave"]) == ("successful", True)


def test_the_role_passes_its_own_validation_with_no_earlier_play(lab):
    assert not lab.play("- {hosts: w1, gather_facts: false, roles: [keelson.kube.kubeadm_join]}\n").changed


def test_check_predicts_a_new_worker_and_limit_joins_it_with_no_secret_shown(lab, cluster):
    worker = lab["w1"]
    retire(lab, worker)
    stats = {"ANSIBLE_SHOW_CUSTOM_STATS": "true"}
    predicted = lab.play(PLAYBOOK, "--check", env=stats)
    assert (predicted.changed, snapshot(worker)) == ({"w1"}, "")
    assert "w1 is to join" in predicted.output

    result = lab.play(PLAYBOOK, "--limit=w1", "-vvv", "--diff", env=stats)
    assert_joined(cluster, worker)
    assert TOKEN.search(worker.read("/etc/kubernetes/kubeadm-client.conf"))[0][7:] not in result.output
    for run in (predicted, result):
        assert re.search(r'"kubeadm_join_joined": \[\s*"w1"\s*\]', run.output)
        assert "no worker that was reached has one to copy" in " ".join(run.output.split())


def test_a_worker_that_had_no_peer_moves_to_the_proxy_that_kubespray_writes(lab):
    worker, control_plane = lab["w1"], lab.group("kube_control_plane")
    furnishing.install_proxy(worker, control_plane[:1])
    wait_until(lambda: worker.run("nc -z 127.0.0.1 6443", check=False).returncode == 0, "nginx to listen")
    assert lab.play(PLAYBOOK).changed == {"w1"}
    assert_uses_its_proxy(worker, control_plane)


def test_a_killed_join_is_finished_and_the_hosts_own_etcd_keeps_its_data(lab, cluster):
    host, etcd = lab["cp3"], Etcd(lab.group("etcd"))
    host.run("kubeadm reset --force --skip-phases=remove-etcd-member --cert-dir /etc/kubernetes/ssl")
    cluster.kubectl("delete", "node", "cp3")
    database = host.path("/var/lib/etcd/member/snap/db")
    inode = database.stat().st_ino
    assert_next_run_finishes(lab, {host: CONTROL_PLANE_PHASES["tls-bootstrap"]})
    assert database.stat().st_ino == inode
    assert etcd.healthy(host)
    assert_serves_the_secret(host, lab["cp1"])


def test_the_api_serves_after_a_rotation_of_etcds_ca(lab, cluster):
    old = lab["cp1"].read("/etc/ssl/etcd/ssl/ca.pem")
    for host in lab.group("kube_control_plane"):
        host.write(RESTART_API_SERVER, RESTART_SCRIPT, 0o755)
    lab.play("keelson.kube.etcd_rotate_ca", variables={"etcd_certs_client_restart_command": RESTART_API_SERVER})
    for host in lab.group("kube_control_plane"):
        assert old not in host.read("/etc/ssl/etcd/ssl/ca.pem")
        Cluster(host).wait_serving()
    assert_write_is_read_everywhere(lab, "rotated")
    cluster.wait_ready(*(host.name for host in lab.hosts))  # a kubelet whose API server was the last to restart
    result = lab.play("keelson.kube.site")
    assert (result.changed, result.warnings) == (set(), [])
