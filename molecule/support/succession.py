"""One story, for either kind of etcd: the first control-plane host dies, and only playbooks mend the cluster."""

import json
import time

import yaml

from lab import Cluster, Etcd, Host, Lab, Result, founding
from lab.inventory import Inventory
from support.expiring import shorten
from support.furnished import assert_run_a_pod, assert_serves_the_secret, assert_uses_its_proxy
from support.guides import Guide
from support.joining import assert_joined, members
from support.restoring import assert_nodes_report
from support.upkeep import QUICK_NOTICE, flag, server_in, stored, url_of, wait_not_ready, writing

DEAD = {"kubeadm_leave_hosts": "cp1", "kubeadm_leave_dead": True}


def run(lab: Lab, playbook: str, inventory: Inventory) -> Result:
    began = time.monotonic()
    result = lab.play(f"keelson.kube.{playbook}", inventory=inventory)
    print(f"{playbook} took {time.monotonic() - began:.0f} s, and changed {sorted(result.changed)}.")
    return result


def build(lab: Lab, inventory: Inventory, external: Etcd | None) -> None:
    if external:
        run(lab, "etcd_certs", inventory)
        external.start()
    founding.found(lab, inventory, external, **QUICK_NOTICE)
    run(lab, "kubeadm_join", inventory)
    founding.respell(lab, inventory)


def serves_for_a_month(host: Host) -> bool:
    served = f"openssl s_client -connect {host.address}:6443 </dev/null 2>/dev/null"
    return host.run(f"{served} | openssl x509 -noout -checkend {31 * 86400}", check=False).returncode == 0


def assert_everything_follows(lab: Lab, external: Etcd | None) -> None:
    cp2, planes = lab["cp2"], [lab[name] for name in ("cp2", "cp3", "cp4")]
    cluster = Cluster(cp2)
    assert_joined(cluster, *planes, lab["w1"], lab["w2"])
    assert sorted(cluster.nodes()) == ["cp2", "cp3", "cp4", "w1", "w2"]
    assert_serves_the_secret(lab["cp4"], cp2)
    for worker in lab.group("kube_node"):
        assert_uses_its_proxy(worker, planes)
    assert_run_a_pod(cluster, lab["cp4"], lab["w2"])
    configuration = yaml.safe_load(stored(cluster, "kubeadm-config"))
    assert (
        f"https://{configuration['controlPlaneEndpoint']}" == server_in(stored(cluster, "cluster-info")) == url_of(cp2)
    )
    for host in lab.hosts[1:]:
        assert url_of(lab["cp1"]) not in host.run("cat /etc/kubernetes/*.conf | grep server:").stdout
    if not external:
        assert set(members(cp2)) == {host.address for host in planes}
        return
    wanted = [url_of(host, 2379) for host in planes]
    listed = json.loads(external.ctl("member", "list", "--write-out=json", on=cp2).stdout)["members"]
    assert sorted(member["clientURLs"][0] for member in listed) == wanted
    assert configuration["etcd"]["external"]["endpoints"] == wanted
    assert [flag(host, "etcd-servers").split(",") for host in planes] == [wanted] * 3


def tell_the_story(lab: Lab, external: Etcd | None) -> None:
    before, after = lab.inventory().without("cp4", "w2"), lab.inventory().without("cp1")
    cluster, guide = Cluster(lab["cp2"]), Guide(lab, "dead-control-plane-host")
    build(lab, before, external)
    shorten(lab["cp3"], "72h", "apiserver")

    with writing(lab["w1"], [lab["cp1"]], through_proxy=True) as writes:
        lab["cp1"].destroy()
        assert "keelson.kube.kubeadm_certs" in guide.follow("See what is wrong", before).output
        wait_not_ready(cluster, "cp1")
        guide.follow("Let it leave", after.without("cp4", "w2") if external else before)
        if external:
            guide.follow("With an external etcd", after)
        guide.follow("Join the new host", after)
        assert run(lab, "kubeadm_certs", after).changed == {"cp3"}
        assert serves_for_a_month(lab["cp3"])
        assert_nodes_report(cluster, {"cp2", "cp3", "cp4", "w1", "w2"})  # that of cp3 may not yet be seen as silent
        assert_everything_follows(lab, external)
        guide.follow("Check", after)

    print(f"{len(writes.moments)} writes were acknowledged, and the longest pause was {writes.longest_pause:.1f} s.")
    assert not writes.lost_from(cluster)
    assert writes.went_on_to_the_end

    everything = ["kubeadm_leave", *(["etcd_members"] if external else []), "kubeadm_endpoints", "kubeadm_certs"]
    everything.append("site" if external else "kubeadm_join")
    again = yaml.safe_dump([{"import_playbook": f"keelson.kube.{playbook}"} for playbook in everything])
    assert not lab.play(again, inventory=after, variables=DEAD).changed
