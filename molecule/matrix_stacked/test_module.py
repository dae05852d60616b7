"""The module alone, against each way in which a join fails."""

import time

import pytest

from lab import Cluster, furnishing, wait_until
from support.joining import (
    SENTINELS,
    WORKER_PHASES,
    WRAPPED,
    assert_joined,
    credentials,
    expire_kubelet_certificate,
    killed_at,
    place_sentinels,
    retire,
    run_module,
    snapshot,
    wrap_kubeadm,
)

UPLOAD = "kubeadm init phase upload-certs --upload-certs --config /etc/kubernetes/kubeadm-config.yaml"


@pytest.fixture(scope="module")
def cluster(lab):
    retire(lab, lab["cp2"], lab["cp3"], lab["w2"])
    return Cluster(lab["cp1"])


@pytest.fixture(scope="module")
def good(lab, cluster):
    return credentials(lab["cp1"])


@pytest.fixture
def worker(lab):
    retire(lab, lab["w1"])
    return lab["w1"]


def assert_refused(host, result, cause):
    """One attempt, with no wait for kubeadm's timeouts, and nothing written."""
    assert result["failed"]
    assert cause in result["msg"]
    assert len(result.get("join_attempts", [])) <= 1
    assert not result["changed"]
    assert snapshot(host) == ""


@pytest.mark.parametrize("discovery", ["token", "file"])
@pytest.mark.parametrize("fault", ["unknown", "expired", "wrong secret"])
def test_a_bad_token(lab, cluster, good, worker, fault, discovery):
    token = {"unknown": "nosuch.0123456789abcdef", "wrong secret": good["token"][:7] + "0123456789abcdef"}.get(fault)
    if fault == "expired":
        token = lab["cp1"].run("kubeadm token create --ttl 1s").stdout.strip()
        time.sleep(2)
    arguments = good | {"token": token}
    if discovery == "file":
        info = cluster.get("configmap", "cluster-info", "--namespace=kube-public")["data"]["kubeconfig"]
        arguments |= {"discovery_file": "/etc/kubernetes/discovery.yaml", "cluster_info": info}
    result = run_module(lab, worker, **arguments)
    signed = (fault, discovery) == ("wrong secret", "token")
    assert_refused(worker, result, "secret half is wrong" if signed else "is wrong or has expired: make a new one")
    assert token[7:] not in result["output"]


@pytest.mark.parametrize("name", ["token", "certificate_key"])
def test_a_malformed_secret_is_not_echoed(lab, good, worker, name):
    result = run_module(lab, worker, **good | {name: "Not-What-Kubeadm-Wants"})
    assert_refused(worker, result, "is malformed")
    assert "Not-What-Kubeadm-Wants" not in result["output"]


def test_a_wrong_ca_hash(lab, good, worker):
    result = run_module(lab, worker, **good | {"ca_cert_hashes": ["sha256:" + "0" * 64]})
    assert_refused(worker, result, f"has the hash {good['ca_cert_hashes'][0]}, which is not pinned")


def test_skipping_the_pin_takes_an_explicit_option(lab, cluster, good, worker):
    arguments = good | {"ca_cert_hashes": []}
    assert_refused(worker, run_module(lab, worker, **arguments), "unsafe_skip_ca_verification")
    del arguments["ca_cert_hashes"]
    assert not run_module(lab, worker, unsafe_skip_ca_verification=True, **arguments)["failed"]
    assert_joined(cluster, worker)


def test_a_wrong_certificate_key_and_an_expired_upload(lab, cluster, good):
    host = lab["cp2"]
    arguments = good | {"control_plane": True, "advertise_address": host.address}
    voided = lab["cp1"].run(UPLOAD).stdout.split()[-1]
    key = lab["cp1"].run(UPLOAD).stdout.split()[-1]
    result = run_module(lab, host, certificate_key=voided, **arguments)
    assert_refused(host, result, "the certificate key does not open")
    assert voided not in result["output"]

    cluster.kubectl("delete", "secret", "kubeadm-certs", "--namespace=kube-system")
    assert_refused(host, run_module(lab, host, certificate_key=key, **arguments), "kubeadm-certs is missing")


def test_every_address_is_tried_and_a_joined_node_is_left_alone(lab, cluster, good, worker):
    servers = [f"{lab['cp2'].address}:6443", f"{lab['cp3'].address}:6443", f"[{lab['cp1'].address6}]:6443"]
    arguments = good | {"api_servers": servers, "wait_ready": True}
    with lab["cp3"].unreachable():
        predicted = run_module(lab, worker, "--check", **arguments)
        assert snapshot(worker) == ""
        result = run_module(lab, worker, **arguments)
    assert (result["state"], result["actions"]) == ("not_joined", predicted["actions"])
    assert servers[2] in worker.read("/etc/kubernetes/kubeadm-client.conf")
    assert good["token"] not in result["output"]
    assert_joined(cluster, worker)

    before = snapshot(worker)
    again = run_module(lab, worker, api_servers=servers)
    assert (again["state"], again["changed"], snapshot(worker)) == ("joined", False, before)
    renamed = run_module(lab, worker, node_name="other", **good)
    assert 'known to the cluster as "w1"' in renamed["msg"]
    promoted = run_module(lab, worker, control_plane=True, advertise_address=worker.address, **good)
    assert "has joined as a worker" in promoted["msg"]
    assert snapshot(worker) == before


def test_an_unreachable_api_is_no_grounds_for_cleaning(lab, good, worker):
    wrap_kubeadm(worker, killed_at(WORKER_PHASES["kubelet-config"], "$$"))
    assert run_module(lab, worker, bin_dir=WRAPPED, retries=0, **good)["failed"]
    worker.run("systemctl stop kubelet")
    before = snapshot(worker)
    with lab["cp1"].unreachable():
        result = run_module(lab, worker, api_timeout=2, **good)
    assert "waited 2s for an API server" in result["msg"]
    assert (result["changed"], snapshot(worker)) == (False, before)


def test_a_hung_kubeadm_is_ended_with_its_children_and_the_retry_is_reported(lab, cluster, good, worker):
    hang = 'echo "[kubelet-start] Waiting"; sleep 1000 & echo $! >/tmp/child; wait'
    wrap_kubeadm(worker, f'[ ! -e /tmp/child ] || exec $real "$@"; {hang}')
    result = run_module(lab, worker, bin_dir=WRAPPED, timeout=15, retry_delay=0, **good)
    first, *_, last = result["join_attempts"]  # on a slow machine, the real kubeadm can time out too
    assert (first, last) == ({"phase": "kubelet-start", "error": "kubeadm did not finish in 15s, and was ended"}, {})
    assert not worker.exists("/proc/" + worker.read("/tmp/child").strip())
    assert_joined(cluster, worker)


def test_a_failed_preflight_is_not_retried_and_leaves_the_host_not_joined(lab, good, worker):
    worker.run("setsid -f nc -lk 10250 </dev/null >/dev/null 2>&1")
    for _ in range(2):
        result = run_module(lab, worker, **good)
        assert result["state"] == "not_joined"
        assert [attempt["phase"] for attempt in result["join_attempts"]] == ["preflight"]
        assert "[ERROR Port-10250]" in result["msg"]


def test_a_second_attempt_replaces_only_what_the_first_made(lab, cluster, good):
    host = lab["cp2"]
    key = lab["cp1"].run(UPLOAD).stdout.split()[-1]
    arguments = good | {"control_plane": True, "certificate_key": key}
    lacking = run_module(lab, host, advertise_address=host.address, **arguments)
    assert_refused(host, lacking, f"{furnishing.SCHEDULER_CONFIG} is needed for kube-scheduler's --config")
    furnishing.copy_files(lab["cp1"], host)
    place_sentinels(host)
    wrap_kubeadm(host, killed_at("[check-etcd]", "$$"))
    run_module(lab, host, advertise_address=lab["w2"].address, bin_dir=WRAPPED, retries=0, **arguments)
    # The first attempt's certificates are for the wrong address. This one has been edited since.
    host.run("echo '# mine' >>/etc/kubernetes/scheduler.conf")

    # A file that cannot be removed stops the cleaning half-way, as a kill would.
    host.run("mount --bind /etc/kubernetes/ssl/apiserver.key /etc/kubernetes/ssl/apiserver.key")
    stopped = run_module(lab, host, advertise_address=host.address, **arguments)
    assert "remove /etc/kubernetes/ssl/apiserver.crt, which an unfinished join made" in stopped["actions"]
    assert "busy" in stopped["msg"]
    host.run("umount /etc/kubernetes/ssl/apiserver.key")

    result = run_module(lab, host, advertise_address=host.address, **arguments)

    assert not result["failed"], result["msg"]
    assert "# mine" in host.read("/etc/kubernetes/scheduler.conf")
    assert all(map(host.exists, SENTINELS))
    assert_joined(cluster, host)
    retire(lab, host)


def test_a_deleted_node_is_registered_again(lab, cluster, good, worker):
    run_module(lab, worker, **good)
    cluster.kubectl("delete", "node", "w1")
    result = run_module(lab, worker, **good)
    assert (result["state"], result["actions"]) == ("half_joined", ["restart the kubelet"])
    assert_joined(cluster, worker)


def test_a_ready_node_of_the_same_name_is_refused_while_it_lives_and_adopted_after(lab, cluster, good, worker):
    run_module(lab, worker, wait_ready=True, **good)
    uid, other = cluster.nodes()["w1"]["metadata"]["uid"], lab["w2"]
    result = run_module(lab, other, node_name="w1", api_timeout=3, **good)
    assert_refused(other, result, 'a Node named "w1" is still Ready')

    worker.run("kubeadm reset --force")
    assert not run_module(lab, worker, **good)["failed"]
    assert_joined(cluster, worker)
    assert cluster.nodes()["w1"]["metadata"]["uid"] == uid


def test_a_join_begun_by_hand_is_finished(lab, cluster, good, worker):
    by_hand = f"--token {good['token']} --discovery-token-ca-cert-hash {good['ca_cert_hashes'][0]}"
    worker.run(f"kubeadm join {good['api_servers'][0]} {by_hand} | grep -q 'Starting the kubelet'")
    wait_until(lambda: worker.exists("/etc/kubernetes/bootstrap-kubelet.conf"), "the leftovers")
    result = run_module(lab, worker, **good)
    assert (result["state"], result["failed"]) == ("half_joined", False)
    assert_joined(cluster, worker)


def test_an_expired_kubelet_certificate_is_moved_aside_and_replaced(lab, cluster, good, worker):
    run_module(lab, worker, **good)
    expired = expire_kubelet_certificate(lab, worker, "/var/lib/kubelet/pki/kubelet-client-current.pem")
    cluster.kubectl("delete", "node", "w1")  # spares the wait for it to stop being Ready
    result = run_module(lab, worker, **good)
    assert (result["state"], result["failed"]) == ("half_joined", False)
    assert worker.run("cat /var/lib/kubelet/pki/kubelet-client-current.pem.*~").stdout == expired
    assert_joined(cluster, worker)
