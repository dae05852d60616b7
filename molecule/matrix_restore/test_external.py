"""An external etcd under real API servers."""

from membership import MEMBERS
from restoring import assert_a_deleted_object_comes_back
from upkeep import MANIFEST, flag, url_of


def test_a_restore_that_is_killed_with_the_control_plane_down(lab):
    assert_a_deleted_object_comes_back(lab, kill_after=": stop etcd on e2)")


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
