"""Hosts leave a real cluster with stacked etcd. Each test leaves the cluster as the next one needs it."""

import json
import re

import pytest
import yaml

from lab import Cluster, wait_until
from lab.kubernetes import CERTS, CONFIG
from support.earlier import earlier_release
from support.expiring import status
from support.joining import assert_joined, join, members, snapshot
from support.upkeep import ENDPOINTS, LEAVE, server_in, stored, url_of, wait_not_ready, writing

CONSENT = {"kubeadm_leave_delete_bare_pods": True, "kubeadm_leave_delete_emptydir_data": True}
DIFF = re.compile(r"^[-+].*", re.MULTILINE)


@pytest.fixture(scope="module")
def cluster(lab):
    """The lab has no image of kube-proxy, so its pods get the pause image's own command."""
    lab["cp1"].run(f"kubeadm init phase addon kube-proxy --config {CONFIG}")
    cluster = Cluster(lab["cp2"])
    patch = json.dumps([{"op": "remove", "path": "/spec/template/spec/containers/0/command"}])
    cluster.kubectl("patch", "daemonset", "kube-proxy", "--namespace=kube-system", "--type=json", f"--patch={patch}")
    return cluster


def leave(lab, hosts, *args, check=True, inventory=None, **variables):
    variables["kubeadm_leave_hosts"] = hosts
    return lab.play(LEAVE, *args, variables=variables, check=check, inventory=inventory)


def refusal(lab, hosts, **variables):
    result = leave(lab, hosts, check=False, **variables)
    assert result.returncode != 0
    assert not result.changed
    return result.output


def pod_spec(**more):
    container = {"name": "idle", "image": "lab.invalid/pause:1", "imagePullPolicy": "Never"}
    return {"containers": [container], "hostNetwork": True, "automountServiceAccountToken": False, **more}


def place_workloads(cluster):
    """On w1: a pod with no controller and an emptyDir, and one that a disruption budget keeps."""
    selector = {"matchLabels": {"app": "guarded"}}
    template = {"metadata": {"labels": selector["matchLabels"]}, "spec": pod_spec()}
    objects = [
        ("v1", "Pod", "bare", pod_spec(nodeName="w1", volumes=[{"name": "scratch", "emptyDir": {}}])),
        ("apps/v1", "Deployment", "guarded", {"selector": selector, "template": template}),
        ("policy/v1", "PodDisruptionBudget", "guarded", {"selector": selector, "minAvailable": 1}),
    ]
    documents = [{"apiVersion": v, "kind": kind, "metadata": {"name": n}, "spec": spec} for v, kind, n, spec in objects]
    cluster.kubectl("cordon", "w2")
    cluster.kubectl("create", "--filename=-", stdin=yaml.safe_dump_all(documents))
    cluster.kubectl("wait", "--for=condition=Available", "--timeout=90s", "deployment/guarded")
    cluster.kubectl("uncordon", "w2")


def placement(cluster):
    return sorted(pod["spec"].get("nodeName") for pod in cluster.get("pods")["items"])


def test_no_host_is_guessed_and_the_last_control_plane_stays(lab):
    assert "No host is named" in refusal(lab, [])
    assert "no control-plane host would be left" in refusal(lab, "cp1,cp2,cp3")


def test_a_ready_node_is_never_taken_for_dead(lab):
    with lab["w1"].unreachable(ssh_only=True):
        assert "a kubelet still reports to the Node w1" in refusal(lab, "w1", allow_ungraceful_removal=True)


def test_a_drain_wants_consent_and_respects_a_budget(lab, cluster):
    place_workloads(cluster)
    output = refusal(lab, "w1")
    assert "no controller would make these pods again: default/bare." in output
    assert "would lose their emptyDir data: default/bare." in output
    assert not cluster.nodes()["w1"]["spec"].get("unschedulable")

    result = leave(lab, "w1", check=False, drain_timeout="8s", **CONSENT)
    print(result.output)
    assert result.returncode != 0
    assert re.search(r"these are left: .*default/guarded-\S+ \(Cannot evict pod", result.output)
    assert cluster.nodes()["w1"]["spec"]["unschedulable"]
    assert lab["w1"].run("systemctl is-active kubelet").stdout == "active\n"


def test_a_live_worker_that_the_inventory_lacks_leaves_and_joins_again(lab, cluster):
    w1, inventory = lab["w1"], lab.inventory().without("w1")
    cluster.kubectl("scale", "deployment/guarded", "--replicas=2")
    print(lab.play(LEAVE, variables={"node": "w1"}, inventory=inventory).output)
    assert "w1" not in cluster.nodes()
    wait_until(lambda: placement(cluster) == ["w2", "w2"], "both pods to be on w2")
    assert (
        w1.run("systemctl is-active kubelet || systemctl is-enabled kubelet", check=False).stdout
        == "inactive\ndisabled\n"
    )
    assert not leave(lab, "w1").changed
    join(lab, w1)
    assert_joined(cluster, w1)


def create(cluster, version, kind, name, **fields):
    document = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}
    cluster.kubectl("create", "--filename=-", stdin=json.dumps(document))


def test_a_drain_evicts_tolerant_pods_once_and_waits_for_a_volume(lab, cluster):
    labels = {"app": "clinging"}
    spec = pod_spec(nodeSelector={"kubernetes.io/hostname": "w1"}, tolerations=[{"operator": "Exists"}])
    template = {"metadata": {"labels": labels}, "spec": spec}
    deployment = {"replicas": 5, "selector": {"matchLabels": labels}, "template": template}
    create(cluster, "apps/v1", "Deployment", "clinging", spec=deployment)
    cluster.kubectl("rollout", "status", "--timeout=90s", "deployment/clinging")
    first = {pod["metadata"]["name"] for pod in cluster.get("pods", "--selector=app=clinging")["items"]}
    attachment = {"attacher": "lab.invalid", "nodeName": "w1", "source": {"persistentVolumeName": "disk"}}
    create(cluster, "storage.k8s.io/v1", "VolumeAttachment", "disk", spec=attachment)

    result = leave(lab, "w1", check=False, drain_timeout="20s")
    assert "these volumes are still attached: disk." in result.output
    assert set(re.findall(r"default/(clinging-[\w-]+)", result.output)) == first
    assert lab["w1"].run("systemctl is-active kubelet").stdout == "active\n"

    cluster.kubectl("delete", "volumeattachment", "disk")
    leave(lab, "w1", drain_timeout="30s")
    assert "w1" not in cluster.nodes()
    cluster.kubectl("delete", "deployment", "clinging")
    join(lab, lab["w1"])


def test_a_worker_that_has_just_died_leaves_though_a_webhook_hangs(lab, cluster):
    listen = "import socket, time; port = socket.create_server(('', 9443)); time.sleep(600)"
    lab["w2"].run(f'systemd-run --unit=hanging python3 -c "{listen}"')
    webhook = {
        "name": "hanging.lab.invalid",
        "clientConfig": {"url": f"https://{lab['w2'].address}:9443"},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"], "operations": ["DELETE"]}],
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    create(cluster, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hanging", webhooks=[webhook])
    with lab["w1"].unreachable():
        lab["w1"].run("systemctl stop kubelet")
        print(leave(lab, "w1", kubeadm_leave_dead=True).output)
    assert "w1" not in cluster.nodes()
    cluster.kubectl("delete", "validatingwebhookconfiguration", "hanging")
    lab["w2"].run("systemctl stop hanging")
    lab.wipe("w1")
    join(lab, lab["w1"])


def test_a_silent_balancer_is_kept(lab):
    cp3 = lab["cp3"]
    balanced = cp3.read("/etc/kubernetes/admin.conf").replace(url_of(lab["cp1"]), "https://10.77.0.200:6443")
    cp3.write("/root/.kube/config", balanced)
    result = lab.play(ENDPOINTS)
    assert not result.changed
    assert "https://10.77.0.200:6443 does not serve the cluster, and was kept" in result.output
    cp3.run("cp /etc/kubernetes/admin.conf /root/.kube/config")


def test_the_live_first_host_leaves_as_predicted_though_runs_are_killed(lab, cluster):
    cp1, cp2 = lab["cp1"], lab["cp2"]
    before = [snapshot(host) for host in lab.hosts]
    predicted = leave(lab, "cp1", "--check", "--diff")
    print(predicted.output)
    assert predicted.changed == {host.name for host in lab.hosts}
    assert [snapshot(host) for host in lab.hosts] == before
    assert len(members(cp2)) == 3

    with writing(lab["w1"], lab.group("kube_control_plane")) as writes:
        kills = {"Point the kubeconfigs away": earlier_release(), "remove the stacked etcd members)": {}}
        for words, release in kills.items():
            play = lab.start(LEAVE, variables={"kubeadm_leave_hosts": "cp1"}, env=release)
            play.wait_for(words)
            play.kill()
        unfinished = status(lab).finding("cluster", "job_unfinished")
        assert unfinished["command"] == f"ansible-playbook {LEAVE} -e kubeadm_leave_hosts=cp1"
        finished = leave(lab, "cp1", "--diff")
    print(finished.output, f"The longest pause between {len(writes.moments)} writes was {writes.longest_pause:.1f} s.")
    assert not writes.lost_from(cluster)
    assert set() < set(DIFF.findall(finished.output)) <= set(DIFF.findall(predicted.output))

    assert "cp1" not in cluster.nodes()
    assert cp1.address not in members(cp2)
    assert cp1.run("pgrep '^(kubelet|kube-api|kube-contr|kube-sched|etcd)'", check=False).stdout == ""
    assert cp1.run("ls /var/lib/etcd/member.*~/snap/db").stdout
    assert cp1.run(f"find {CERTS} -name '*ca.key*' -o -name 'sa.key*'").stdout == ""
    assert server_in(stored(cluster, "cluster-info")) == server_in(stored(cluster, "kube-proxy")) == url_of(cp2)
    template = cluster.get("daemonset", "kube-proxy", "--namespace=kube-system")["spec"]["template"]
    assert "keelson.kube/restarted-at" in template["metadata"]["annotations"]
    assert server_in(lab["cp3"].read("/root/.kube/config")) == url_of(cp2)
    for host in lab.group("kube_node"):
        assert server_in(host.read("/etc/kubernetes/kubelet.conf")) == url_of(cp2)
    assert not leave(lab, "cp1").changed


def test_it_joins_again_under_another_address(lab, cluster):
    cp1, inventory, address = lab["cp1"], lab.inventory(), "10.77.0.111"
    cp1.run(f"ip address add {address}/16 dev eth0")
    inventory.groups["kube_control_plane"] = ["cp2", "cp3", "cp1"]
    inventory.host_vars["cp1"] = {"ip": address}
    join(lab, cp1, inventory=inventory)
    cluster.wait_ready(*(host.name for host in lab.hosts))
    assert address in members(lab["cp2"])
    assert not lab.play(ENDPOINTS, inventory=inventory).changed


def test_the_quorum_is_kept_and_a_dead_host_leaves_on_the_users_word(lab, cluster):
    lab["cp3"].disconnect()
    assert "would leave 1 of 2 voting members healthy" in refusal(lab, "cp1")
    wait_not_ready(cluster, "cp3")
    assert "-e kubeadm_leave_dead=true" in refusal(lab, "cp3")
    result = leave(lab, "cp3", allow_ungraceful_removal=True)
    print(result.output)
    assert "CA keys are still out there" in result.output
    assert "cp3" not in cluster.nodes()
    assert len(members(lab["cp2"])) == 2
