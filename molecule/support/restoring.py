"""A restore under a real cluster, which the scenarios of external and of stacked etcd both run."""

from lab import Cluster, Lab, programs, wait_until
from support.membership import BACKUPS, RESTORE, SNAPSHOT

RESTARTED = ("kubelet", "kube-apiserver", "kube-controller", "kube-scheduler")


def processes(lab: Lab) -> set[tuple[str, str]]:
    """The running kubelets and programs of the control plane, by host and process ID."""
    hosts = lab.group("kube_control_plane") + lab.group("kube_node")
    pattern = "|".join(RESTARTED)
    return {(host.name, pid) for host in hosts for pid in host.run(f"pgrep '{pattern}'").stdout.split()}


def assert_a_deleted_object_comes_back(lab: Lab, kill_after: str) -> None:
    """The first run is killed once it has printed `kill_after`, and the second must finish the restore."""
    programs.etcdutl()
    cluster = Cluster(lab["cp1"])
    cluster.kubectl("create", "configmap", "wanted")
    [member] = lab.play(SNAPSHOT).changed
    [snapshot] = lab[member].path(BACKUPS).glob("*[0-9].db")
    cluster.kubectl("delete", "configmap", "wanted")
    cluster.kubectl("create", "configmap", "too-late")
    before = processes(lab)

    variables = {"etcd_restore_snapshot": f"{BACKUPS}/{snapshot.name}", "etcd_restore_confirm": True}
    predicted = lab.play(RESTORE, "--check", variables=variables)
    assert (predicted.changed, processes(lab)) == ({host.name for host in lab.hosts}, before)
    running = lab.start(RESTORE, variables=variables)
    running.wait_for(kill_after)
    running.kill()
    print(lab.play(RESTORE, variables=variables).output)

    names = {item["metadata"]["name"] for item in cluster.get("configmaps")["items"]}
    assert {"wanted", "too-late"} & names == {"wanted"}
    wait_until(lambda: len(processes(lab)) == len(before), "every program to run again")
    assert processes(lab).isdisjoint(before)
    assert_nodes_report(cluster, {host for host, _ in before})
    assert lab.play(RESTORE, variables=variables).changed == set()


def assert_nodes_report(cluster: Cluster, names: set[str]) -> None:
    """The snapshot itself says that the Nodes are Ready, so each kubelet must also renew its lease."""

    def renewals() -> set[tuple[str, str]]:
        leases = cluster.get("leases", "--namespace=kube-node-lease")["items"]
        return {(lease["metadata"]["name"], lease["spec"]["renewTime"]) for lease in leases}

    stale = renewals()
    wait_until(lambda: {name for name, _ in renewals() - stale} == names, "every kubelet to report", every=2)
    cluster.wait_ready(*names)
