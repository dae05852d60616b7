"""An external etcd under real API servers."""

import base64

from lab import Cluster
from lab.kubernetes import CERTS
from support.expiring import status
from support.membership import BACKUPS, MEMBERS, RESTORE, SNAPSHOT
from support.restoring import assert_a_deleted_object_comes_back
from support.upkeep import MANIFEST, flag, url_of


def test_a_restore_that_is_killed_with_the_control_plane_down(lab):
    assert_a_deleted_object_comes_back(lab, kill_after=": stop etcd on e2)")


def test_a_control_plane_node_that_the_snapshot_lacks_returns_with_its_marks(lab):
    cluster = Cluster(lab["cp1"])
    lab["cp2"].run("systemctl stop kubelet")
    cluster.kubectl("delete", "node", "cp2")
    [member] = lab.play(SNAPSHOT).changed
    snapshot = max(lab[member].path(BACKUPS).glob("*[0-9].db"))
    lab["cp2"].run("systemctl start kubelet")

    lab.play(RESTORE, variables={"etcd_restore_snapshot": f"{BACKUPS}/{snapshot.name}", "etcd_restore_confirm": True})
    cluster.wait_ready("cp2")
    node, role = cluster.nodes()["cp2"], "node-role.kubernetes.io/control-plane"
    assert role in node["metadata"]["labels"]
    assert {"key": role, "effect": "NoSchedule"} in node["spec"]["taints"]
    assert not status(lab).found


def test_a_snapshot_whose_secrets_or_ca_the_hosts_lack_is_refused(lab):
    [member] = lab.play(SNAPSHOT).changed
    snapshot = max(lab[member].path(BACKUPS).glob("*[0-9].db"))
    variables = {"etcd_restore_snapshot": f"{BACKUPS}/{snapshot.name}", "etcd_restore_confirm": True}

    def refusal(path, text):
        hosts, before = lab.group("kube_control_plane"), lab["cp1"].read(path)
        for host in hosts:
            host.write(path, text, 0o600)
        try:
            result = lab.play(RESTORE, variables=variables, check=False)
        finally:
            for host in hosts:
                host.write(path, before, 0o600)
        assert (result.returncode, result.changed) == (2, set())
        return result.output

    keys = lab["cp1"].read(f"{CERTS}/secrets_encryption.yaml")
    key = keys.partition("secret: ")[2].split()[0]
    other = base64.b64encode(b"k" * 32).decode()
    assert "need a secretbox key" in refusal(f"{CERTS}/secrets_encryption.yaml", keys.replace(key, other))
    assert "had another CA" in refusal(f"{CERTS}/ca.crt", lab["cp1"].read(f"{CERTS}/front-proxy-ca.crt"))


def test_a_removal_never_cuts_an_api_server_off(lab):
    only_e3 = url_of(lab["e3"], 2379)
    lab["cp2"].write(MANIFEST, lab["cp2"].read(MANIFEST).replace(flag(lab["cp2"], "etcd-servers"), only_e3))
    inventory = lab.inventory().without("e3")
    variables = {"etcd_members_remove": ["e3"]}

    alone = variables | {"etcd_members_update_endpoints": False}
    refused = lab.play(MEMBERS, inventory=inventory, variables=alone, check=False)
    assert refused.returncode == 2
    assert "the API server on cp2 would have no live voter" in refused.output
    lab["e3"].run("systemctl is-active etcd")

    lab.play(MEMBERS, inventory=inventory, variables=variables)
    for host in lab.group("kube_control_plane"):
        assert set(flag(host, "etcd-servers").split(",")) == {url_of(lab[name], 2379) for name in ("e1", "e2")}
    assert lab["e3"].run("systemctl is-active etcd", check=False).returncode != 0
