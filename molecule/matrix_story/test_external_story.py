from lab import Etcd
from succession import tell_the_story


def test_a_cluster_with_external_etcd_outlives_its_first_host(lab):
    tell_the_story(lab, external=Etcd(lab.group("etcd")[:3]))
