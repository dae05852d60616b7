"""Stale members of a stacked etcd."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import Cluster, furnishing, wait_until
from support.joining import (
    PLAYBOOK,
    WRAPPED,
    assert_joined,
    credentials,
    etcdctl,
    join,
    members,
    remove_member,
    retire,
    run_module,
    snapshot,
    wrap_kubeadm,
)


@pytest.fixture
def cluster(lab):
    """Three control-plane hosts, so that one can be lost."""
    cluster = Cluster(lab["cp1"])
    join(lab, lab["cp2"], lab["cp3"])
    return cluster


def test_a_wiped_hosts_member_is_named_and_removed_only_on_request(lab, cluster):
    stale = members(lab["cp1"])[lab["cp3"].address]["ID"]
    lab.wipe("cp3")
    cluster.kubectl("delete", "node", "cp3")

    refused = join(lab, lab["cp3"], check=False)
    assert f"the etcd member {stale:x} (cp3" in refused.output
    assert "remove_stale_etcd_member" in refused.output
    assert members(lab["cp1"])[lab["cp3"].address]["ID"] == stale

    join(lab, lab["cp3"], kubeadm_join_remove_stale_etcd_member=True)
    assert_joined(cluster, lab["cp3"])
    assert members(lab["cp1"])[lab["cp3"].address]["ID"] != stale


def test_another_hosts_dead_member_is_named_and_never_removed(lab, cluster):
    dead = members(lab["cp1"])[lab["cp3"].address]["ID"]
    with lab["cp3"].unreachable():
        # w2 stands in for a fourth control-plane host.
        retire(lab, lab["w2"])
        inventory = lab.inventory().without("w2")
        inventory.groups["kube_control_plane"].append("w2")
        variables = {"kubeadm_join_remove_stale_etcd_member": True, "kubeadm_join_retries": 0, "ip": lab["w2"].address}
        inventory.host_vars = {"w2": variables, "cp3": {"ip": lab["cp3"].address}}
        result = lab.play(PLAYBOOK, "--limit=w2", inventory=inventory, check=False)
    assert f"another host's etcd member {dead:x} (cp3" in result.output
    assert len(members(lab["cp1"])) == 3


def test_another_hosts_learner_is_named_and_its_failure_stops_the_next_host(lab, cluster):
    retire(lab, lab["cp2"], lab["cp3"])
    etcdctl(lab["cp1"], "member", "add", "gone", "--learner", f"--peer-urls=https://{lab['w2'].address}:2380")
    learner = members(lab["cp1"])[lab["w2"].address]["ID"]

    result = join(lab, lab["cp2"], lab["cp3"], check=False, kubeadm_join_remove_stale_etcd_member=True)
    etcdctl(lab["cp1"], "member", "remove", f"{learner:x}")  # which fails if the role removed it

    assert result.failed == {"cp2", "cp3"}
    assert f"etcdctl member remove {learner:x}" in result.output
    assert "the control-plane host cp2 failed to join before it" in result.output


def test_the_data_of_an_earlier_membership_is_moved_aside(lab, cluster):
    host = lab["cp3"]
    etcdctl(host, "put", "before", "rejoin")
    old = members(lab["cp1"])[host.address]["ID"]
    host.run("systemctl stop kubelet; rm /etc/kubernetes/kubelet.conf")
    remove_member(lab["cp1"], host)
    cluster.kubectl("delete", "node", "cp3")

    print(join(lab, host).output)

    assert_joined(cluster, host)
    assert members(lab["cp1"])[host.address]["ID"] != old
    assert host.run("grep -lr rejoin /var/lib/etcd/member.*~/wal").stdout


def test_two_control_planes_can_join_at_once(lab, cluster):
    retire(lab, lab["cp2"], lab["cp3"])
    for name in ("cp2", "cp3"):
        furnishing.copy_files(lab["cp1"], lab[name])
    upload = "kubeadm init phase upload-certs --upload-certs --config /etc/kubernetes/kubeadm-config.yaml"
    arguments = credentials(lab["cp1"]) | {"certificate_key": lab["cp1"].run(upload).stdout.split()[-1]}
    with ThreadPoolExecutor() as pool:
        joins = [
            pool.submit(
                run_module, lab, host, control_plane=True, advertise_address=host.address, retries=9, **arguments
            )
            for host in (lab["cp2"], lab["cp3"])
        ]
    assert [done.result().get("msg") for done in joins] == [None, None]
    assert_joined(cluster, lab["cp2"], lab["cp3"])


def test_a_second_run_stops_while_a_control_plane_joins(lab, cluster):
    retire(lab, lab["cp2"], lab["cp3"])
    wrap_kubeadm(lab["cp2"], 'touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.2; done; exec $real "$@"')
    inventory = lab.inventory()
    inventory.host_vars = {"cp2": {"bin_dir": WRAPPED}}
    first = lab.start(PLAYBOOK, "--limit=cp2", inventory=inventory)
    wait_until(lambda: lab["cp2"].exists("/tmp/began"), "kubeadm to start")

    second = join(lab, lab["cp3"], check=False)
    lab["cp2"].write("/tmp/go", "")
    first.wait()

    assert "the cluster is held by keelson.kube.kubeadm_join" in second.output
    assert snapshot(lab["cp3"]) == ""
    assert join(lab, lab["cp3"]).changed == {"cp3"}
