"""Every control-plane host that founded a cluster is replaced. Each test goes on from the one before."""

import pytest
import yaml

from lab import Cluster, wait_until
from lab.furnishing import CONTROL_PLANE_FILES, ENCRYPTION_CONFIG
from lab.programs import SANDBOX_IMAGE
from support.expiring import status
from support.furnished import assert_run_a_pod, assert_serves_the_secret, assert_uses_its_proxy
from support.joining import assert_joined, join, members, snapshot
from support.succession import build
from support.upkeep import LEAVE, writing

SUPER_ADMIN = "/etc/kubernetes/super-admin.conf"
# As kubespray writes kube-vip's manifest for a first host.
MOUNTS_SUPER_ADMIN = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kube-vip", "namespace": "kube-system"},
    "spec": {
        "hostNetwork": True,
        "containers": [{"name": "vip", "image": SANDBOX_IMAGE, "volumeMounts": [{"name": "it", "mountPath": "/it"}]}],
        "volumes": [{"name": "it", "hostPath": {"path": SUPER_ADMIN}}],
    },
}


def of(lab, *names):
    """The inventory with only these hosts."""
    return lab.inventory().without(*(host.name for host in lab.hosts if host.name not in names))


@pytest.fixture(scope="module", autouse=True)
def founded(lab):
    build(lab, of(lab, "cp1", "cp2", "cp3", "w1"), external=None)


def test_a_check_lists_the_files_and_a_host_with_another_key_is_refused(lab):
    cp4, inventory = lab["cp4"], of(lab, "cp1", "cp2", "cp3", "cp4", "w1")
    predicted = join(lab, cp4, inventory=inventory, args=("--check",))
    assert f"with a peer's {', '.join(sorted(CONTROL_PLANE_FILES))}" in predicted.output
    assert "w1: would change the upstreams in /etc/nginx/nginx.conf" in predicted.output
    assert snapshot(cp4) == ""

    cp4.write(ENCRYPTION_CONFIG, lab["cp1"].read(ENCRYPTION_CONFIG).replace("name: key", "name: other"))
    before = snapshot(cp4)
    for args in (("--check",), ()):
        refused = join(lab, cp4, inventory=inventory, args=args, check=False)
        assert (refused.failed, f"{ENCRYPTION_CONFIG} differs from cp1's" in refused.output) == ({"cp4"}, True)
    assert snapshot(cp4) == before
    cp4.run(f"rm {ENCRYPTION_CONFIG}")


def test_a_client_on_a_worker_goes_on_while_all_three_are_replaced(lab):
    worker, names = lab["w1"], ["cp1", "cp2", "cp3"]
    key = yaml.safe_load(lab["cp1"].read(ENCRYPTION_CONFIG))["resources"][0]["providers"][0]["secretbox"]["keys"][0]
    lab["cp4"].write("/etc/kubernetes/manifests/kube-vip.yml", yaml.safe_dump(MOUNTS_SUPER_ADMIN))

    with writing(worker, [lab["cp1"]], through_proxy=True) as writes:
        for new in (lab["cp4"], lab["cp5"], lab["cp6"]):
            names.append(new.name)
            inventory = of(lab, *names, "w1")
            joined = join(lab, new, inventory=inventory, args=("-vv", "--diff"))
            assert key["secret"] not in joined.output
            assert_joined(Cluster(new), new)
            assert_serves_the_secret(new, lab[names[0]])
            assert_uses_its_proxy(worker, [lab[name] for name in names])

            old = lab[names.pop(0)]
            print(lab.play(LEAVE, inventory=inventory, variables={"kubeadm_leave_hosts": old.name}).output)
            assert_uses_its_proxy(worker, [lab[name] for name in names])
            assert old.run(f"grep -rlF -- {key['secret']} /etc/kubernetes", check=False).stdout == ""
            old.destroy()

    cluster = Cluster(lab["cp6"])
    print(f"{len(writes.moments)} writes were acknowledged, and the longest pause was {writes.longest_pause:.1f} s.")
    assert (writes.lost_from(cluster), writes.went_on_to_the_end) == (set(), True)
    assert writes.longest_pause < 30
    assert set(members(lab["cp4"])) == {lab[name].address for name in names}
    assert lab["cp4"].read(SUPER_ADMIN) == lab["cp4"].read("/etc/kubernetes/admin.conf")
    assert_run_a_pod(cluster, worker, lab["cp6"])
    assert status(lab, inventory=of(lab, *names, "w1")).found == set()


def test_a_worker_with_another_config_dir_joins_with_a_proxy_from_outside_the_limit(lab):
    worker, inventory = lab["w2"], of(lab, "cp4", "cp5", "cp6", "w1", "w2")
    inventory.host_vars["w2"] = {"kube_config_dir": "/srv/kubernetes"}
    assert join(lab, worker, inventory=inventory).warnings == []
    assert_joined(Cluster(lab["cp4"]), worker)
    assert_uses_its_proxy(worker, [lab["cp4"], lab["cp5"], lab["cp6"]])
    assert worker.exists("/srv/kubernetes/kubelet.conf")
    assert not join(lab, worker, inventory=inventory).changed


def test_a_worker_that_was_tied_to_one_host_gets_its_proxy(lab):
    worker, inventory = lab["w2"], of(lab, "cp4", "cp5", "cp6", "w1", "w2")
    worker.run(f"""
        rm -r /etc/kubernetes/manifests/nginx-proxy.yml /etc/nginx
        sed -i s/localhost/{lab["cp4"].address}/ /etc/kubernetes/kubelet.conf""")
    wait_until(lambda: not worker.run("pidof nginx", check=False).stdout, "nginx to stop")
    assert join(lab, worker, inventory=inventory).warnings == []
    assert_uses_its_proxy(worker, [lab["cp4"], lab["cp5"], lab["cp6"]])
