from lab import founding
from support.succession import tell_the_story


def test_a_cluster_with_external_etcd_outlives_its_first_host(lab):
    tell_the_story(lab, external=founding.external_etcd(lab, lab.inventory().without("cp4")))
