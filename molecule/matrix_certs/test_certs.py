"""kubeadm_certs on three control-plane hosts with a stacked etcd."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lab import Cluster, wait_until
from lab.kubernetes import CERTS
from support.absence import asking
from support.expiring import PODS, RENEW, digests, processes, served, shorten, status
from support.upkeep import MANIFEST

MONTH = f"-checkend {40 * 24 * 3600}"
LASTS = "Certificate will not expire\n"
COPY = "/root/.kube/config"
DELAY = "    - --shutdown-delay-duration=6s\n"
# It holds back the body of a request until the server has closed its port, and for a second more.
WRITE_ONCE_IT_HAS_CLOSED = f"""
import http.client, socket, ssl, sys, time
context = ssl.create_default_context(cafile="{CERTS}/ca.crt")
context.load_cert_chain("{CERTS}/apiserver-kubelet-client.crt", "{CERTS}/apiserver-kubelet-client.key")
server = http.client.HTTPSConnection(sys.argv[1], 6443, context=context)
body = b'{{"metadata": {{"name": "in-flight"}}}}'
server.request("POST", "/api/v1/namespaces/default/configmaps", headers={{"Content-Length": len(body)}})
while socket.socket().connect_ex((sys.argv[1], 6443)) == 0:
    time.sleep(0.1)
time.sleep(1)
server.send(body)
print(server.getresponse().status)
"""


@pytest.fixture(scope="module", autouse=True)
def ready(lab):
    Cluster(lab["cp1"]).wait_ready(*(host.name for host in lab.hosts))


def renew(lab, *args, **options):
    result = lab.play(RENEW, *args, **options)
    print(result.output)
    return result


def state(lab):
    return {host.name: (digests(host), processes(host)) for host in lab.group("kube_control_plane")}


def differing(before, after):
    return {key for key in before if before[key] != after[key]}


def names_served(host):
    return set(re.findall(r"(?:DNS|IP Address):([^,\s]+)", served(host, 6443, "-ext subjectAltName")))


def configuration(lab):
    found = Cluster(lab["cp1"]).get("configmap", "kubeadm-config", "--namespace=kube-system")
    return yaml.safe_load(found["data"]["ClusterConfiguration"])


def test_only_what_is_due_is_renewed_as_check_predicts(lab):
    host = lab["cp2"]
    shorten(host, "72h", "etcd-server", "apiserver", "scheduler.conf", "admin.conf")
    host.write(COPY, "# root's own\n" + host.read("/etc/kubernetes/admin.conf"), 0o600)
    assert status(lab).found == {("cp2", "certificate_due"), ("cp2", "certificate_not_in_use")}
    before = state(lab)

    predicted = renew(lab, "--check", "--diff")
    assert (predicted.changed, state(lab)) == ({"cp2"}, before)
    result = renew(lab, "--diff")

    assert (result.changed, result.warnings) == ({"cp2"}, [])
    lines = re.compile(r'^(?:[-+].*|\s+"  cp\d: re(?:new|start) .*)$', re.MULTILINE)
    assert lines.findall(predicted.output) == lines.findall(result.output) != []
    after = state(lab)
    assert differing(before, after) == {"cp2"}
    (old_files, old_pods), (files, pods) = before["cp2"], after["cp2"]
    restarted = {"etcd", "kube-apiserver", "kube-scheduler"}
    assert differing(old_pods, pods) - {"kube-controller-manager"} == restarted  # which ends if it leads
    renewed = {f"{CERTS}/{pair}.{part}" for pair in ("etcd/server", "apiserver") for part in ("crt", "key")}
    renewed |= {"/etc/kubernetes/scheduler.conf", "/etc/kubernetes/admin.conf", COPY}
    assert differing(old_files, files) == renewed | {f"/etc/kubernetes/manifests/{pod}.yaml" for pod in restarted}
    [kept] = re.findall(r'the old files are in ([^\s"]+)', result.output)
    assert {path: files[kept + path] for path in renewed} == {path: old_files[path] for path in renewed}
    assert [served(host, port, MONTH) for port in (2379, 6443)] == [LASTS, LASTS]
    assert host.read(COPY) == "# root's own\n" + host.read("/etc/kubernetes/admin.conf")

    sessions = lab.sessions()
    assert (renew(lab).changed, lab.sessions() - sessions, state(lab)) == (set(), 3, after)


def test_a_restart_honours_the_shutdown_delay_and_lets_a_request_finish(lab):
    host, cluster = lab["cp3"], Cluster(lab["cp1"])
    plain, old = host.read(MANIFEST), processes(host)["kube-apiserver"]
    host.write(MANIFEST, plain.replace("    - kube-apiserver\n", "    - kube-apiserver\n" + DELAY))
    wait_until(
        lambda: processes(host)["kube-apiserver"] not in ("", old), "the flag to be in use", timeout=120, every=1
    )
    Cluster(host).wait_serving()
    shorten(host, "72h", "apiserver")

    with asking(host) as answers, ThreadPoolExecutor() as pool:
        slow_write = pool.submit(host.run, f"python3 - {host.address}", stdin=WRITE_ONCE_IT_HAS_CLOSED)
        renew(lab)

    assert slow_write.result().stdout == "201\n"
    assert cluster.get("configmap", "in-flight")
    unready, closed = (next(when for when, status in answers.seen if status == code) for code in (500, 0))
    assert closed - unready > 4
    wait_until(lambda: is_mirrored(cluster, host), "the new pod's status", every=1)


def is_mirrored(cluster, host):
    """The pod that runs is that of the manifest as it now is, and kubelet has counted no crash."""
    pod = cluster.get("pod", f"kube-apiserver-{host.name}", "--namespace=kube-system")
    counts = [container["restartCount"] for container in pod["status"].get("containerStatuses", [])]
    return pod["metadata"]["annotations"].get("keelson.kube/restarted-at", "?") in host.read(MANIFEST) and counts == [0]


def test_the_controllers_go_on_when_their_leaders_api_server_restarts_twice(lab):
    cluster = Cluster(lab["cp1"])
    lease = cluster.get("lease", "kube-controller-manager", "--namespace=kube-system")
    host = lab[lease["spec"]["holderIdentity"].partition("_")[0]]
    leader = processes(host)["kube-controller-manager"]
    cluster.kubectl("delete", "events", "--all")
    for _ in range(2):
        shorten(host, "72h", "apiserver")
        renew(lab)
    assert processes(host)["kube-controller-manager"] not in ("", leader)
    cluster.kubectl("create", "namespace", "afterwards")
    wait_until(lambda: cluster.get("serviceaccounts", "--namespace=afterwards")["items"], "a controller", every=1)
    assert cluster.get("events", "--field-selector=reason=NodeNotReady")["items"] == []


def test_a_missing_name_is_added_although_the_first_run_is_killed(lab):
    hosts, new = lab.group("kube_control_plane"), {"api.example.test", "192.0.2.7"}
    variables = {"supplementary_addresses_in_ssl_keys": sorted(new)}
    assert status(lab, variables=variables).found == {(host.name, "certificate_lacks_name") for host in hosts}
    old_names, stored = {host: names_served(host) for host in hosts}, configuration(lab)

    running = lab.start(RENEW, variables=variables)
    wait_until(lambda: "restarted-at" in lab["cp1"].read(MANIFEST), "the first restart to begin")
    running.kill()
    assert names_served(lab["cp3"]) == old_names[lab["cp3"]]
    renew(lab, variables=variables)

    assert {host: names_served(host) for host in hosts} == {host: old_names[host] | new for host in hosts}
    stored["apiServer"]["certSANs"] += sorted(new)
    assert configuration(lab) == stored
    assert not renew(lab, variables=variables).changed


def test_under_an_external_ca_it_only_reports(lab):
    host = lab["cp3"]
    shorten(host, "72h", "admin.conf")
    before = digests(host)
    host.run(f"mv {CERTS}/ca.key /root/")
    try:
        result = renew(lab, "--limit=cp3")
    finally:
        host.run(f"mv /root/ca.key {CERTS}/")
    assert (result.changed, digests(host)) == (set(), before)
    assert re.search(r"cp3: /etc/kubernetes/admin.conf ends on \S+, and its CA is external", result.output)
    assert renew(lab, "--limit=cp3").changed == {"cp3"}


def test_a_cluster_whose_certificates_have_all_expired_comes_back(lab):
    hosts, cluster = lab.group("kube_control_plane"), Cluster(lab["cp1"])
    cluster.kubectl("create", "configmap", "from-before")
    for host in hosts:
        shorten(host, "1s", "all")
    time.sleep(2)
    for host in hosts:  # as after a restart of the machines, no connection is left from before
        host.run(f"kill -KILL {' '.join(processes(host).values())}")
    assert all(Cluster(host).kubectl("get", "--raw=/readyz", check=False).returncode for host in hosts)
    each = {(host.name, kind) for host in hosts for kind in ("certificate_due", "api_server_down")}
    assert status(lab).found >= each | {("cluster", "etcd_down")}

    assert renew(lab).changed == {"cp1", "cp2", "cp3"}

    for host in hosts:
        assert Cluster(host).get("configmap", "from-before")
        assert all(processes(host)[pod] for pod in PODS)
    cluster.wait_ready(*(host.name for host in lab.hosts))
    assert not renew(lab).changed
    assert not status(lab).found
