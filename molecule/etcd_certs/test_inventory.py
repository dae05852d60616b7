"""An inventory in the shape of kubespray's sample: its settings are in group_vars/k8s_cluster, and no such group is."""

import re

import pytest
import yaml

from lab import ANSIBLES
from support.certs import CONVERGE, DIR, FAST, differing, snapshot, x509

HOSTS = """
[kube_control_plane]
e1
cp2
[etcd]
e[1:3]
[kube_node]
w1
[calico_rr]
w2
"""
CLUSTER = {"kube_apiserver_port": 8443, "kube_network_plugin": "cilium", "cluster_name": "shaped.test", **FAST}
# What kubespray does before its roles run. It sees only the hosts inside --limit.
AS_KUBESPRAY = """
- hosts: all
  gather_facts: false
  tasks:
    - group_by: {key: k8s_cluster}
      when: group_names | intersect(['kube_node', 'kube_control_plane', 'calico_rr']) | length > 0
      changed_when: false
    - import_role: {name: keelson.kube.etcd_certs}
"""
ROLE_ALONE = "- {hosts: all, gather_facts: false, roles: [keelson.kube.etcd_certs]}\n"


@pytest.fixture
def shaped(tmp_path):
    def write(hosts=HOSTS, **groups):
        (tmp_path / "hosts.ini").write_text(hosts)
        for group, variables in {"k8s_cluster": CLUSTER, **groups}.items():
            (tmp_path / "group_vars" / group).mkdir(parents=True, exist_ok=True)
            (tmp_path / "group_vars" / group / "settings.yml").write_text(yaml.safe_dump(variables))
        return tmp_path / "hosts.ini"

    return write


@pytest.mark.parametrize("version", ANSIBLES)
def test_the_playbooks_and_the_roles_see_the_clusters_variables(empty, shaped, version):
    options = {"inventory": shaped(), "executable": ANSIBLES[version]}
    first = empty.play(f"- import_playbook: {CONVERGE}\n", **options)
    assert (first.changed, first.warnings) == ({host.name for host in empty.hosts}, [])
    assert "etcd.kube-system.svc.shaped.test" in x509(empty["e2"], "member-e2", "-ext", "subjectAltName")
    limited = empty.play(AS_KUBESPRAY, "--limit=cp2", variables={"etcd_certs_prune": True}, **options)
    assert (limited.changed, limited.warnings) == (set(), [])
    assert empty["e1"].exists(f"{DIR}/node-w2.pem")


def test_the_endpoints_see_them_under_limit_and_under_old_group_names(lab, shaped):
    inventory = shaped(
        HOSTS.replace("kube_control_plane", "kube-master").replace("kube_node", "kube-node"),
        kube_control_plane={"access_ip": "{{ inventory_hostname }}.example.org"},
    )
    dashes = {"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS": "ignore"}  # Ansible itself warns of these names
    result = lab.play("keelson.kube.endpoint_facts", "--limit=w1", inventory=inventory, env=dashes)
    assert re.search(r"w1 +kubeadm_discovery_address +e1.example.org:8443", result.output)
    assert (result.changed, result.warnings) == (set(), [])


def test_connection_settings_reach_a_playbook_and_a_role_says_that_it_lacks_them(empty, shaped):
    inventory = shaped(all={"ansible_user": "deploy"}, k8s_cluster={**CLUSTER, "ansible_become": True}, etcd=FAST)
    inventory.write_text(HOSTS.replace("e[1:3]", "e1"))
    alone = empty.play(ROLE_ALONE, inventory=inventory, check=False)
    assert "The group k8s_cluster sets ansible_become" in " ".join(alone.output.split())
    assert "use --become" in alone.output
    assert alone.failed
    assert snapshot(empty) == {}
    empty.play(CONVERGE, inventory=inventory)
    assert not empty.play(f"- import_playbook: keelson.kube.groups\n{ROLE_ALONE}", inventory=inventory).warnings


def test_a_run_without_privileges_says_to_use_become(lab, converged):
    for args in (["--check"], []):
        result = lab.play(CONVERGE, "--user=deploy", *args, check=False)
        assert result.failed == {host.name for host in lab.hosts}
        assert "use --become" in result.output


@pytest.mark.parametrize("setting", [{"etcd_deployment_type": "kubeadm"}, {"cert_management": "none"}])
def test_certificates_that_are_not_ours_to_make_are_not_made(empty, shaped, setting):
    sessions = empty.sessions()
    result = empty.play(CONVERGE, inventory=shaped(all=setting))
    assert f"{next(iter(setting))} is " in "".join(result.warnings)
    assert (result.changed, empty.sessions()) == (set(), sessions)


def test_a_setting_that_is_not_honoured_warns(lab, converged):
    result = lab.play(CONVERGE, variables={"force_etcd_cert_refresh": True})
    assert "force_etcd_cert_refresh is set, and has no effect" in "".join(result.warnings)
    assert not result.changed


def test_the_free_strategy_breaks_no_playbook_and_a_role_refuses_it(empty):
    options = {"env": {"ANSIBLE_STRATEGY": "free"}, "variables": FAST}
    assert "Put `strategy: linear` on the play" in empty.play(ROLE_ALONE, check=False, **options).output
    assert not any(host.exists(DIR) for host in empty.hosts)
    assert empty.play(CONVERGE, **options).changed == {host.name for host in empty.hosts}


def test_nothing_outlives_one_run_of_the_role(empty):
    tasks = [
        {"include_role": {"name": CONVERGE}, "vars": {"etcd_certs_client": is_client}} for is_client in (False, True)
    ]
    empty.play(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]), variables=FAST)
    assert empty["w1"].exists(f"{DIR}/node-w1.pem")


def test_two_clusters_in_one_play_converge_in_turn_or_are_refused(empty):
    inventory = empty.inventory()
    inventory.groups = {"a": ["e1", "e2"], "b": ["e3", "w1"]}
    parts = ("etcd", "control_plane")
    inventory.group_vars = {name: {f"keelson_{part}_group": name for part in parts} for name in "ab"}
    result = empty.play(ROLE_ALONE, inventory=inventory, variables=FAST, check=False)
    assert result.failed == {"e3", "w1"}
    assert "give each cluster its own play" in result.output
    first = snapshot(empty)
    include = {"name": CONVERGE}
    tasks = [{"include_role": include, "when": f"'{name}' in group_names"} for name in "ab"]
    playbook = yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    empty.play(playbook, inventory=inventory, variables=FAST)
    after = snapshot(empty)
    assert {name.split("/")[0] for name in differing(first, after)} == {"e3", "w1"}
    assert after["e1/ca.pem"] == after["e2/ca.pem"] != after["e3/ca.pem"] == after["w1/ca.pem"]
