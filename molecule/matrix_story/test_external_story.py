from lab import Cluster, founding, programs
from support.guides import Guide
from support.membership import BACKUPS
from support.succession import tell_the_story


def test_a_cluster_with_external_etcd_outlives_its_first_host(lab):
    tell_the_story(lab, external=founding.external_etcd(lab, lab.inventory().without("cp4")))


def test_it_outlives_a_lost_quorum_of_members_that_were_control_plane_hosts(lab):
    programs.etcdutl()
    guide, whole = Guide(lab, "lost-quorum", has_its_hosts=False), lab.inventory().without("cp1")
    left = whole.without("cp3", "cp4")
    for name in ("cp3", "cp4"):
        lab[name].destroy()
    guide.follow("Save what survives", left)
    newest = max(lab["cp2"].path(BACKUPS).glob("*[0-9].db"))
    guide.follow("Restore", left, {"NAME.db": newest.name, "e2,e3": "cp1,cp3,cp4"})
    guide.follow("Let the dead Nodes go", left, {"e2,e3": "cp3,cp4"})
    lab.wipe("cp3", "cp4")
    guide.follow("Grow again", whole)
    Cluster(lab["cp2"]).wait_ready("cp2", "cp3", "cp4", "w1", "w2")
    assert "3 of 3 ready" in guide.follow("Check", whole).output
