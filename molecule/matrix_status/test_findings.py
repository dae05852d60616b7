"""cluster_status on a stacked etcd. Each test but the last leaves the cluster healthy."""

import json

from lab import Cluster, wait_until
from lab.kubernetes import CERTS
from support.expiring import RENEW, processes, shorten, status

QUICK = {"ANSIBLE_TIMEOUT": "3"}


def test_a_healthy_cluster_costs_one_session_a_host(lab):
    Cluster(lab["cp1"]).wait_ready(*(host.name for host in lab.hosts))
    sessions = lab.sessions()
    healthy = status(lab, env={"ANSIBLE_SHOW_CUSTOM_STATS": "true"})
    assert (healthy.found, healthy.result.warnings, lab.sessions() - sessions) == (set(), [], 4)
    assert '"findings": []' in healthy.result.output.partition("CUSTOM STATS")[2]
    etcd = healthy.report["etcd"]["etcd"]
    assert (etcd["voters"], etcd["healthy"], etcd["may_fail"], etcd["quota"]) == (3, 3, 1, 2 << 30)
    read = {certificate["file"] for certificate in healthy.report["certificates"]["cp1"]}
    assert read >= set(lab["cp1"].run(f"find {CERTS} /var/lib/kubelet/pki -name '*.crt'").stdout.split())
    assert read >= set(lab["cp1"].run("ls /etc/kubernetes/*.conf | grep -v kubeadm").stdout.split())


def test_hosts_and_nodes_that_differ_from_the_inventory(lab):
    cluster, inventory, admin = Cluster(lab["cp1"]), lab.inventory(), lab["cp2"].read("/etc/kubernetes/admin.conf")
    nowhere = lab["cp1"].address.rpartition(".")[0] + ".99"
    cluster.kubectl("create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w0"}}))
    lab["w1"].run("systemctl stop kubelet")
    cluster.kubectl("delete", "node", "w1")
    lab["cp1"].run("systemctl disable kubelet")
    lab["cp2"].write("/etc/kubernetes/admin.conf", admin.replace(lab["cp1"].address, nowhere))
    lab["cp3"].write("/etc/kubernetes/super-admin.conf", "clusters: [")
    inventory.host_vars = {"cp3": {"ip": "192.0.2.3"}}
    try:
        found = status(lab, inventory=inventory)
        assert found.found == {
            ("w0", "node_left_over"),
            ("w1", "kubelet_stopped"),
            ("w1", "node_missing"),
            ("cp1", "kubelet_disabled"),
            ("cp2", "stale_kubeconfig"),
            ("cp3", "address_changed"),
            ("cp3", "unreadable"),
        }
    finally:
        lab["cp2"].write("/etc/kubernetes/admin.conf", admin)
        lab["cp3"].run("rm /etc/kubernetes/super-admin.conf")
        cluster.kubectl("delete", "node", "w0")
    for host, kind in [("w1", "kubelet_stopped"), ("cp1", "kubelet_disabled")]:
        lab[host].run(found.finding(host, kind)["command"])
    wait_until(lambda: "w1" in cluster.nodes(), "w1 to register")


def test_kubelets_own_certificate_is_renewed_by_the_command_that_is_given(lab):
    worker, pair = lab["w1"], "/var/lib/kubelet/pki/kubelet"
    leaf = "-days 3 -subj /CN=w1 -addext basicConstraints=critical,CA:FALSE"
    worker.run(f"openssl req -x509 -newkey rsa:2048 -nodes {leaf} -keyout {pair}.key -out {pair}.crt")
    found = status(lab, "--limit=w1")
    assert found.found == {("w1", "certificate_due"), ("w1", "certificate_not_in_use")}
    worker.run(found.finding("w1", "certificate_due")["command"])
    wait_until(lambda: worker.exists(f"{pair}.crt"), "kubelet's new certificate")
    assert not status(lab, "--limit=w1").found


def test_a_dead_first_host_is_named_and_no_member_restarts_without_it(lab):
    survivor = Cluster(lab["cp2"])
    shorten(lab["cp2"], "72h", "etcd-server")
    etcd = processes(lab["cp2"])["etcd"]
    with lab["cp1"].unreachable():
        result = lab.play(RENEW, env=QUICK, check=False)
        print(result.output)
        assert (result.changed, result.failed, processes(lab["cp2"])["etcd"]) == ({"cp2"}, {"cp1"}, etcd)
        assert "would leave 1 of 3 voting members healthy" in " ".join(result.output.split())
        # Every kubelet here reports through cp1, so the controller would take a minute to tell them from it.
        ready = {"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."}
        patch = json.dumps({"status": {"conditions": [ready]}})
        survivor.kubectl("patch", "node", "cp1", "--subresource=status", f"--patch={patch}")
        found = status(lab, env=QUICK)
    assert found.found >= {
        ("cp1", "unreachable"),
        ("cp1", "etcd_member_unhealthy"),
        ("cp1", "node_not_ready"),
        ("cluster", "stale_config_map"),
        ("w1", "stale_kubeconfig"),
        ("cp2", "certificate_not_in_use"),
    }
    assert "kubeadm_leave_hosts=cp1" in found.finding("cp1", "unreachable")["command"]
    assert found.report["etcd"]["etcd"]["may_fail"] == 0
