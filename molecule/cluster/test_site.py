"""site looks at each host once, and never goes by a look that is out of date."""

import pytest

from lab import ANSIBLES

SITE = "keelson.kube.site"


@pytest.fixture
def inventory(lab):
    """With addresses, for which a host would otherwise be asked."""
    inventory = lab.inventory()
    for host in lab.hosts:
        inventory.host_vars.setdefault(host.name, {})["ip"] = host.address
    return inventory


@pytest.mark.parametrize("version", ["2.14", "2.20"])
def test_a_converged_site_is_one_session_a_host(lab, inventory, version):
    before = lab.sessions()
    result = lab.play(SITE, inventory=inventory, executable=ANSIBLES[version])
    assert (result.changed, lab.sessions() - before) == (set(), 4)
    assert [line for line in result.warnings if "running playbook inside collection" not in line] == []
    assert "4 of 4 inspected" in result.output


@pytest.mark.parametrize("damage", ["systemctl disable kubelet", "rm /etc/ssl/etcd/ssl/admin-cp2.pem"])
def test_site_mends_a_host_and_its_status_sees_the_host_as_it_is_afterwards(lab, inventory, damage):
    lab["cp2"].run(damage)
    result = lab.play(SITE, inventory=inventory)
    assert (result.changed, result.warnings) == ({"cp2"}, [])
    lab["cp2"].run("systemctl is-enabled kubelet; test -e /etc/ssl/etcd/ssl/admin-cp2.pem")


def test_site_waits_for_the_nodes_where_it_is_told_to(lab, inventory):
    before = lab.sessions()
    lab.play(SITE, inventory=inventory, variables={"kubeadm_join_wait_ready": True})
    assert lab.sessions() - before == 3 * 4


def test_the_certificates_do_not_wait_for_an_api_server(lab, inventory):
    closed = {"kubeadm_join_api_servers": [f"{lab['cp1'].address}:1"], "kubeadm_join_api_timeout": "1h"}
    running = lab.start(SITE, inventory=inventory, variables=closed)
    try:
        running.wait_for("The soonest certificate ends on")
    finally:
        assert "joined already" not in running.kill().output


def test_it_can_be_skipped(lab, inventory):
    before = lab.sessions()
    lab.play(f"- import_playbook: {SITE}\n  when: false\n", inventory=inventory)
    assert lab.sessions() == before
