"""A restore under a real cluster, for external and for stacked etcd."""

from lab import Cluster, Host, Lab, programs, wait_until
from lab.inventory import Inventory
from support.membership import BACKUPS, RESTORE, SNAPSHOT

RESTARTED = ("kubelet", "kube-apiserver", "kube-controller", "kube-scheduler")


def processes(hosts: list[Host]) -> set[tuple[str, str]]:
    """The running kubelets and programs of the control plane, by host and process ID."""
    pattern = "|".join(RESTARTED)
    return {(host.name, pid) for host in hosts for pid in host.run(f"pgrep '{pattern}'").stdout.split()}


def assert_a_deleted_object_comes_back(
    lab: Lab, kill_after: str, inventory: Inventory | None = None, **variables: object
) -> None:
    """The first run is killed once it has printed `kill_after`, and the second must finish the restore."""
    programs.etcdutl()
    inventory = inventory or lab.inventory()
    nodes = [lab[name] for group in ("kube_control_plane", "kube_node") for name in inventory.groups[group]]
    cluster = Cluster(nodes[0])
    cluster.kubectl("create", "configmap", "wanted")
    [member] = lab.play(SNAPSHOT, inventory=inventory).changed
    [snapshot] = lab[member].path(BACKUPS).glob("*[0-9].db")
    cluster.kubectl("delete", "configmap", "wanted")
    cluster.kubectl("create", "configmap", "too-late")
    before = processes(nodes)

    variables |= {"etcd_restore_snapshot": f"{BACKUPS}/{snapshot.name}", "etcd_restore_confirm": True}
    predicted = lab.play(RESTORE, "--check", variables=variables, inventory=inventory)
    assert predicted.changed == {name for names in inventory.groups.values() for name in names}
    assert processes(nodes) == before
    running = lab.start(RESTORE, variables=variables, inventory=inventory)
    running.wait_for(kill_after)
    running.kill()
    print(lab.play(RESTORE, variables=variables, inventory=inventory).output)

    names = {item["metadata"]["name"] for item in cluster.get("configmaps")["items"]}
    assert {"wanted", "too-late"} & names == {"wanted"}
    wait_until(lambda: len(processes(nodes)) == len(before), "every program to run again")
    assert processes(nodes).isdisjoint(before)
    assert_nodes_report(cluster, {host for host, _ in before})
    assert lab.play(RESTORE, variables=variables, inventory=inventory).changed == set()


def assert_nodes_report(cluster: Cluster, names: set[str]) -> None:
    """The snapshot itself says that the Nodes are Ready, so each kubelet must also renew its lease."""

    def renewals() -> set[tuple[str, str]]:
        leases = cluster.get("leases", "--namespace=kube-node-lease")["items"]
        return {(lease["metadata"]["name"], lease["spec"]["renewTime"]) for lease in leases}

    stale = renewals()
    wait_until(lambda: {name for name, _ in renewals() - stale} == names, "every kubelet to report", every=2)
    cluster.wait_ready(*names)
