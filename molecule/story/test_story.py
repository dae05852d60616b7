"""One cluster with stacked etcd. Each test leaves it as the next one needs it."""

from lab import Cluster
from support.restoring import assert_a_deleted_object_comes_back
from support.succession import tell_the_story


def test_a_cluster_with_stacked_etcd_outlives_its_first_host(lab):
    tell_the_story(lab, external=None)


def test_a_live_worker_is_drained_within_its_pods_budget(lab):
    cluster, inventory = Cluster(lab["cp2"]), lab.inventory().without("cp1")

    def placement():
        pods = cluster.get("pods", "--namespace=tenant", "--selector=app=budgeted")["items"]
        return {pod["spec"].get("nodeName", "") for pod in pods}

    others = [name for name in cluster.nodes() if name != "w1"]
    cluster.kubectl("cordon", *others)
    cluster.kubectl("delete", "pods", "--namespace=tenant", "--selector=app=budgeted")
    cluster.kubectl("rollout", "status", "--namespace=tenant", "--timeout=120s", "deployment/budgeted")
    cluster.kubectl("uncordon", *others)
    assert placement() == {"w1"}

    result = lab.play("keelson.kube.kubeadm_leave", inventory=inventory, variables={"kubeadm_leave_hosts": "w1"})
    assert (result.changed, result.output.count("tenant/budgeted-")) == ({"w1"}, 2)
    cluster.kubectl("rollout", "status", "--namespace=tenant", "--timeout=120s", "deployment/budgeted")
    assert "w1" not in placement() | set(cluster.nodes())


def test_a_restore_that_is_killed_between_two_members_data(lab):
    left = lab.inventory().without("cp1", "w1")
    assert_a_deleted_object_comes_back(lab, ": put the restored data in place on cp2)", left, etcd_restore_off="cp1")


def test_etcd_members_only_reports(lab):
    result = lab.play("keelson.kube.etcd_members", inventory=lab.inventory().without("cp1", "w1"))
    assert (result.changed, result.warnings) == (set(), [])
    assert "3 of 3 voting members are healthy" in result.output
