"""The role's own promises, on a cluster that survives the loss of any control-plane host."""

import json
import re

import pytest
import yaml

from lab import ANSIBLES, ROOT, Cluster, wait_until
from lab.kubernetes import CONFIG
from support.joining import (
    CONTROL_PLANE_LABEL,
    PLAYBOOK,
    WRAPPED,
    assert_joined,
    join,
    killed_at,
    retire,
    secrets,
    snapshot,
    wrap_kubeadm,
)

CERTS = "/etc/ssl/etcd/ssl"


@pytest.fixture(scope="module")
def cluster(lab):
    """cp1 and cp2 have joined."""
    retire(lab, lab["cp3"], lab["w1"], lab["w2"])
    join(lab, lab["cp2"])
    return Cluster(lab["cp1"])


@pytest.fixture
def worker(lab, cluster):
    retire(lab, lab["w1"])
    return lab["w1"]


def kubelet_server(host):
    return yaml.safe_load(host.read("/etc/kubernetes/kubelet.conf"))["clusters"][0]["cluster"]["server"]


def set_cluster_endpoint(cluster, old, new):
    for namespace, name in (("kube-public", "cluster-info"), ("kube-system", "kubeadm-config")):
        text = json.dumps(cluster.get("configmap", name, f"--namespace={namespace}"))
        cluster.kubectl("replace", "--filename=-", stdin=text.replace(f"{old.address}:6443", f"{new.address}:6443"))


def test_settings_reach_the_node_and_its_own_etcd_certificate_survives(lab, cluster, worker):
    host = lab["cp3"]
    lab.play("keelson.kube.etcd_certs", "--limit=cp3")
    own = host.read(f"{CERTS}/node-cp3.pem")
    host.write("/etc/kubernetes/patches/kube-scheduler.yaml", "metadata: {annotations: {patched: 'yes'}}\n")
    inventory = lab.inventory()
    inventory.groups["kube_node"].append("cp3")
    inventory.host_vars = {
        "cp3": {"kubeadm_patches": ["any"], "kubeadm_ignore_preflight_errors": ["all"]},
        "w1": {
            "kube_override_hostname": "Renamed",
            "kubeadm_join_taints": [{"key": "kept", "value": "apart", "effect": "NoSchedule"}],
            "kubeadm_join_kubelet_extra_args": {"max-pods": 42},
        },
    }
    playbook = """
        - hosts: cp3,w1
          gather_facts: false
          environment: {HTTPS_PROXY: "http://127.0.0.1:9", http_proxy: "http://127.0.0.1:9"}
          roles: [keelson.kube.kubeadm_join]
    """
    lab.play(playbook, inventory=inventory, variables={"kubeadm_join_wait_ready": True})

    nodes = cluster.nodes()
    assert CONTROL_PLANE_LABEL in nodes["cp3"]["metadata"]["labels"]
    assert CONTROL_PLANE_LABEL not in [taint["key"] for taint in nodes["cp3"]["spec"].get("taints", [])]
    assert {"key": "kept", "value": "apart", "effect": "NoSchedule"} in nodes["renamed"]["spec"]["taints"]
    assert nodes["renamed"]["status"]["capacity"]["pods"] == "42"
    assert "patched" in host.read("/etc/kubernetes/manifests/kube-scheduler.yaml")
    assert "127.0.0.1:9" not in host.run("cat /etc/kubernetes/manifests/*").stdout
    assert host.read(f"{CERTS}/node-cp3.pem") == own
    retire(lab, host)


def test_a_worker_moves_to_the_local_balancer_once_that_serves(lab, cluster, worker):
    settings = {"loadbalancer_apiserver_localhost": True, "kubeadm_join_api_timeout": 10}
    result = join(lab, worker, **settings)
    assert "https://localhost:6443 does not serve the cluster" in " ".join(result.output.split())
    assert kubelet_server(worker) == f"https://{lab['cp1'].address}:6443"

    relay = f"socat TCP-LISTEN:6443,bind=127.0.0.1,fork TCP:{lab['cp2'].address}:6443"
    worker.run(f"setsid -f {relay} </dev/null >/dev/null 2>&1")
    assert join(lab, worker, args=("--check",), **settings).changed == {"w1"}
    assert join(lab, worker, **settings).changed == {"w1"}
    assert kubelet_server(worker) == "https://localhost:6443"
    assert not join(lab, worker, **settings).changed
    assert_joined(cluster, worker)


@pytest.mark.parametrize("version", ["2.14", "2.16", "2.19"])
def test_older_ansible_joins_with_no_warning(lab, cluster, worker, version):
    # As text, since 2.14 warns of every playbook that it finds in a collection.
    playbook = (ROOT / "playbooks/kubeadm_join.yml").read_text().replace(" tasks/", f" {ROOT}/playbooks/tasks/")
    for changed in ({"w1"}, set()):
        result = lab.play(playbook, "--limit=cp1,w1", executable=ANSIBLES[version])
        assert (result.changed, result.warnings) == (changed, [])


def test_under_serial_a_failed_control_plane_stops_those_of_later_batches(lab, cluster, worker):
    retire(lab, lab["cp3"], lab["w2"])
    inventory = lab.inventory().without("w2")
    inventory.groups["kube_control_plane"].append("w2")
    inventory.host_vars = {"cp3": {"bin_dir": "/nowhere"}}
    playbook = "- {hosts: 'cp1,cp3,cp2,w2', serial: 2, gather_facts: false, roles: [keelson.kube.kubeadm_join]}\n"
    result = lab.play(playbook, inventory=inventory, check=False)
    assert result.failed == {"cp3", "w2"}
    assert "the control-plane host cp3 failed to join before it" in result.output


def test_a_preset_token_is_used_and_kept(lab, cluster, worker):
    token = lab["cp1"].run("kubeadm token create").stdout.strip()
    before = secrets(cluster)
    result = join(lab, worker, args=("-vvv", "--diff"), kubeadm_token=token)
    assert token in worker.read("/etc/kubernetes/kubeadm-client.conf")
    assert token not in result.output
    assert secrets(cluster) == before


def test_a_failure_is_readable_and_still_revokes_the_token(lab, cluster, worker):
    before = secrets(cluster)
    result = join(lab, worker, check=False, kubeadm_join_phases_skip=["no-such-phase"])
    assert "invalid phase name: no-such-phase" in result.output
    worker.run("setsid -f nc -lk 10250 </dev/null >/dev/null 2>&1")
    assert "[ERROR Port-10250]" in join(lab, worker, check=False).output
    assert secrets(cluster) == before


def test_a_lost_connection_still_revokes_the_token(lab, cluster, worker):
    before = secrets(cluster)
    wrap_kubeadm(worker, "touch /tmp/began; sleep 600")
    inventory = lab.inventory()
    inventory.host_vars = {"w1": {"bin_dir": WRAPPED}}
    play = lab.start(PLAYBOOK, "--limit=w1", inventory=inventory)
    wait_until(lambda: worker.exists("/tmp/began"), "kubeadm to start")
    assert secrets(cluster) > before
    with worker.unreachable():
        assert play.wait(check=False).failed == {"w1"}
    assert secrets(cluster) == before


def test_a_mistake_in_an_inherited_variable_is_not_taken_for_unset(lab, cluster, worker):
    result = join(lab, worker, check=False, kube_override_hostname="{{ no_such_name }}")
    assert "kube_override_hostname cannot be evaluated" in result.output
    assert snapshot(worker) == ""


def test_a_run_whose_controller_was_killed_is_waited_for(lab, cluster, worker):
    wrap_kubeadm(worker, 'echo run >>/tmp/runs; sleep 8; exec $real "$@"')
    inventory = lab.inventory()
    inventory.host_vars = {"w1": {"bin_dir": WRAPPED}, "cp1": {"bin_dir": "/usr/local/bin"}}
    play = lab.start(PLAYBOOK, "--limit=w1", inventory=inventory)
    wait_until(lambda: worker.exists("/tmp/runs"), "kubeadm to start")
    play.kill()
    assert not lab.play(PLAYBOOK, "--limit=w1", inventory=inventory).changed
    assert worker.read("/tmp/runs") == "run\n"
    assert_joined(cluster, worker)


def test_a_killed_kubeadm_is_retried_in_the_same_run(lab, cluster):
    host = lab["cp3"]
    wrap_kubeadm(host, f'[ ! -e /tmp/killed ] || exec $real "$@"; {killed_at("[certs] Valid certificates", "$$")}')
    inventory = lab.inventory()
    inventory.host_vars = {"cp3": {"bin_dir": WRAPPED}, "cp1": {"bin_dir": "/usr/local/bin"}}
    result = lab.play(PLAYBOOK, "--limit=cp3", "-v", inventory=inventory)
    assert re.search(r'"join_attempts": \[\{"error": "kubeadm was ended by [^}]*\}, \{\}\]', result.output)
    assert_joined(cluster, host)
    retire(lab, host)


def test_hosts_of_another_cluster_are_left_alone(lab, cluster, worker):
    stray = lab["cp3"]
    Cluster(stray).init(bare=True, certificatesDir="/etc/kubernetes/pki")  # where a join with no configuration looks
    worker.run(stray.run("kubeadm token create --print-join-command").stdout)
    before = snapshot(stray), snapshot(worker)
    inventory = lab.inventory()
    inventory.groups["kube_control_plane"] = ["cp3", "cp1", "cp2"]

    # Even in first place, the stray issues no credentials.
    inventory.host_vars = {"w2": {"kube_apiserver_endpoint": f"https://{lab['cp1'].address}:6443"}}
    result = lab.play(PLAYBOOK, "--limit=cp3,w2", inventory=inventory, check=False)
    assert result.failed == {"cp3"}
    assert "belongs to another cluster" in result.output
    assert_joined(cluster, lab["w2"])

    result = lab.play(PLAYBOOK, "--limit=w1", inventory=inventory.without("cp3"), check=False)
    assert result.failed == {"w1"}
    assert "belongs to another cluster" in result.output
    assert (snapshot(stray), snapshot(worker)) == before
    retire(lab, stray, lab["w2"])


def test_the_clusters_configuration_wins_and_a_retired_hosts_pair_becomes_a_link(lab, cluster):
    """The cluster names a host that no inventory has. cp1's older kubeadm-config.yaml names a folder that is gone."""
    first, host = lab["cp1"], lab["cp3"]
    stored = json.dumps(cluster.get("configmap", "kubeadm-config", "--namespace=kube-system")["data"])

    def store(data):
        cluster.kubectl(
            "patch", "configmap", "kubeadm-config", "--namespace=kube-system", f'--patch={{"data": {data}}}'
        )

    lab.play("keelson.kube.etcd_certs", "--limit=cp3")
    on_disk = first.read(CONFIG)
    first.write(CONFIG, on_disk.replace("/etc/kubernetes/ssl", "/etc/kubernetes/gone"))
    first.run(f"cd {CERTS}; ln -s node-cp1.pem node-retired.pem; ln -s node-cp1-key.pem node-retired-key.pem")
    store(stored.replace("node-cp1", "node-retired"))
    try:
        join(lab, host)
    finally:
        store(stored)
        first.write(CONFIG, on_disk)
        first.run(f"rm {CERTS}/node-retired*")
    assert_joined(cluster, host)
    assert host.run(f"readlink {CERTS}/node-retired-key.pem").stdout == "node-cp3-key.pem\n"
    assert "node-retired-key.pem" in host.read("/etc/kubernetes/manifests/kube-apiserver.yaml")
    retire(lab, host)


def test_a_new_host_in_first_place_joins(lab, cluster):
    inventory = lab.inventory()
    inventory.groups["kube_control_plane"] = ["cp3", "cp1", "cp2"]
    lab.play(PLAYBOOK, "--limit=cp3", inventory=inventory)
    assert_joined(cluster, lab["cp3"])
    retire(lab, lab["cp3"])


def test_with_the_first_host_dead_the_stale_endpoint_is_named_and_then_another_serves(lab, cluster, worker):
    first, second = lab["cp1"], lab["cp2"]
    survivor = Cluster(second)
    inventory = lab.inventory()
    inventory.host_vars = {"cp1": {"ip": first.address}}
    assert not second.exists("/etc/kubernetes/kubeadm-config.yaml")
    with first.unreachable():
        stale = lab.play(PLAYBOOK, "--limit=w1", inventory=inventory, check=False)
        assert f"its own endpoint https://{first.address}:6443 is stale" in stale.output
        assert "keelson.kube.kubeadm_endpoints" in stale.output

        set_cluster_endpoint(survivor, first, second)
        try:
            lab.play(PLAYBOOK, "--limit=cp3,w1", inventory=inventory)
            assert_joined(survivor, lab["cp3"], worker)
        finally:
            set_cluster_endpoint(survivor, second, first)
    retire(lab, lab["cp3"])


def test_file_discovery_with_anonymous_access_off(lab, cluster, worker):
    binding = ("rolebinding", "kubeadm:bootstrap-signer-clusterinfo", "--namespace=kube-public")
    saved = cluster.get(*binding)
    del saved["metadata"]["resourceVersion"]
    cluster.kubectl("delete", *binding)
    try:
        # cp3 is down and might yet answer, so the refusal stands only when the time is up.
        assert "use file discovery" in join(lab, worker, check=False, kubeadm_join_api_timeout=5).output
        join(lab, lab["cp3"], worker, remove_anonymous_access=True)
        assert_joined(cluster, lab["cp3"], worker)
    finally:
        cluster.kubectl("create", "--filename=-", stdin=json.dumps(saved))
