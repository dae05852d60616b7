import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from lab import ANSIBLES

HERE = Path(__file__).parent
NODE = "/etc/origin/node"
SYSCONFIG = "/etc/sysconfig/atomic-openshift-node"
FOLDERS = "etc/origin etc/docker etc/sysconfig"

MIGRATED_CONFIG = """\
# Managed by hand.
apiVersion: v1
kind: NodeConfig
kubeletArguments:
  node-labels:
  - 'region=infra'   # keep
  bootstrap-kubeconfig:
  - /etc/origin/node/bootstrap.kubeconfig
  rotate-certificates:
  - 'true'
  cert-dir:
  - /etc/origin/node/certificates
  feature-gates:
  - RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true

# How to reach the masters.
masterKubeConfig: node.kubeconfig
servingInfo:
  bindAddress: 0.0.0.0:10250
  certFile: ''  # the old one
  clientCA: client-ca.crt
  keyFile: ''
volumeConfig: {localQuota: {perFSGroup: }}
"""


def kubeconfig(token):
    return (
        "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],\n"
        " clusters: [{name: c, cluster: {server: 'https://master'}}], users: [{name: u, user: {token: TOKEN}}]}\n"
    ).replace("TOKEN", token)


def end_state(credentials, group="node-config-compute"):
    return {
        "/etc/docker/certs.d/docker-registry.default.svc:5000/client-ca.crt": f"-> {NODE}/client-ca.crt",
        "/etc/origin/master/admin.kubeconfig": "644 0:0 " + kubeconfig("SECRET-admin"),
        f"{NODE}/bootstrap-node-config.yaml": f"600 0:0 {MIGRATED_CONFIG}",
        f"{NODE}/bootstrap.kubeconfig": "600 0:0 " + kubeconfig(f"SECRET-{credentials}"),
        f"{NODE}/client-ca.crt": "644 0:0 CA\n",
        f"{NODE}/system:node:a.kubeconfig": "644 0:0 " + kubeconfig("SECRET-system"),
        SYSCONFIG: f"644 0:0 HTTP_PROXY=user:SECRET@proxy\nOPTIONS=--loglevel=2\nBOOTSTRAP_CONFIG_NAME={group}\n",
    }


def files_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {
            f"/{entry.name}": f"-> {entry.linkname}"
            if entry.issym()
            else f"{entry.mode:o} {entry.uid}:{entry.gid} {tar.extractfile(entry).read().decode()}"
            for entry in tar
            if not entry.isdir()
        }


def state(host):
    return files_in(subprocess.check_output(host.command("tar", "-cC/", *FOLDERS.split())))


def lay_out(host, then=""):
    host.run(f"umask 022\n{(HERE / 'old-node.sh').read_text()}\n{then}")
    return host


def run(lab, nodes, masters=(), *args, host_vars=None, **options):
    inventory = lab.inventory()
    inventory.groups = {
        "oo_nodes_to_config": [host.name for host in (*nodes, *masters)],
        "oo_masters_to_config": [host.name for host in masters],
    }
    inventory.host_vars = host_vars or {}
    return lab.play("keelson.kube.node_bootstrap", *args, inventory=inventory, **options)


def warnings(result):
    """ansible-core 2.14 warns of every playbook that is in a collection."""
    return [warning for warning in result.warnings if "running playbook inside collection" not in warning]


def test_converge_left_the_end_state(lab):
    assert state(lab["master"]) == end_state("admin")
    assert state(lab["node"]) == end_state("system")
    assert not lab["node"].exists(f"{NODE}/certificates")


def test_a_node_that_has_since_bootstrapped_gets_only_a_new_group_name(lab):
    master, node = lab["master"], lab["node"]
    for host in (master, node):
        for name in ("node.kubeconfig", "node-config.yaml", "certificates/kubelet-client.key"):
            host.write(f"{NODE}/{name}", "live")
    master.write("/etc/origin/master/admin.kubeconfig", "renewed")
    before = {host.name: state(host) for host in (master, node)}

    renamed = {"node": {"openshift_node_group_name": "infra"}}
    result = run(lab, [node], [master], host_vars=renamed, env={"ANSIBLE_SHOW_CUSTOM_STATS": "true"})

    assert state(master) == before["master"]
    assert state(node) == before["node"] | {SYSCONFIG: end_state("system", "infra")[SYSCONFIG]}
    assert (result.changed, warnings(result)) == ({"node"}, [])
    summary = json.loads(result.output.partition("RUN:")[2])
    assert summary == {"node_bootstrap": {"migrated": 0, "already_migrated": 2, "failed": []}}


def test_a_migrated_node_that_was_reconfigured_keeps_its_credentials(lab):
    node = lab["node"]
    node.run(f"sed -i s/RotateKubeletClientCertificate=true/Mine=true/ {NODE}/bootstrap-node-config.yaml")
    node.write(f"{NODE}/certificates/kubelet-client.key", "live")
    before = state(node)
    assert "has been migrated, and kubeletArguments.feature-gates in" in run(lab, [node], check=False).output
    assert state(node) == before
    respelled = {"node_bootstrap_config_base": "/etc/origin/"}
    assert "has been migrated, and" in run(lab, [node], check=False, variables=respelled).output
    assert state(node) == before


def test_a_migrated_node_with_no_group_name_keeps_its_credentials_until_asked_again(lab):
    node = lay_out(lab["spare1"], "rm client-ca.crt")
    node.write(f"{NODE}/bootstrap-node-config.yaml", MIGRATED_CONFIG)
    run(lab, [node])
    assert node.exists(f"{NODE}/node.kubeconfig")
    assert node.exists(f"{NODE}/certificates/kubelet-client.key")
    result = run(lab, [node], variables={"node_bootstrap_again": True})
    assert not node.exists(f"{NODE}/certificates")
    assert "client-ca.crt is missing" in result.output
    assert node.run("cat /etc/docker/certs.d/*/client-ca.crt").stdout == "old link\n"


def test_check_mode_as_a_keyword_of_the_play(lab):
    node = lay_out(lab["spare1"])
    before = state(node)
    result = lab.play("- {hosts: spare1, check_mode: true, roles: [keelson.kube.node_bootstrap]}\n")
    assert (result.changed, state(node)) == ({"spare1"}, before)


@pytest.mark.parametrize("version", ANSIBLES)
def test_every_ansible_leaves_the_same_end_state(lab, version):
    lab.wipe("spare1")
    node = lay_out(lab["spare1"])
    assert warnings(run(lab, [node], executable=ANSIBLES[version])) == []
    assert state(node) == end_state("system")
    lab.wipe("spare1")


def test_check_mode_shows_the_edits_and_no_credential(lab):
    node, master, bare = lab.group("spare")[:3]
    hosts = [lay_out(node), lay_out(master), lay_out(bare, "rm -r /etc/docker/*")]
    before = [state(host) for host in hosts]

    result = run(lab, [node, bare], [master], "--check", "--diff", "-vv")

    assert [state(host) for host in hosts] == before
    assert (result.changed, warnings(result)) == ({host.name for host in hosts}, [])
    assert result.output.count("\n+masterKubeConfig: node.kubeconfig\n") == 3
    assert "SECRET" not in result.output


def test_it_checks_before_it_removes_anything(lab):
    cases = {
        "rm node-config.yaml": "node-config.yaml is missing or empty",
        "echo >bootstrap.kubeconfig": "bootstrap.kubeconfig cannot be carried over",
        f"rm {SYSCONFIG}": "atomic-openshift-node is missing",
        "rm system*; : >node.kubeconfig": "has no bootstrap.kubeconfig, system*.kubeconfig or node.kubeconfig",
        "echo 'a: [' >>node-config.yaml": "node-config.yaml: line 17, column 1",
        "echo 'servingInfo: text' >node-config.yaml": "servingInfo is a string, not a map",
        "ln -s node.kubeconfig bootstrap.kubeconfig": "bootstrap.kubeconfig is a symbolic link",
        "ln -s node-config.yaml bootstrap-node-config.yaml": "bootstrap-node-config.yaml is a symbolic link",
        "rm system*; kubeconfig 'tokenFile: certificates/kubelet-client.key' >node.kubeconfig": "which is about to go",
        "true": "Set openshift_node_group_name",
        "rm ../master/admin.kubeconfig": "has no admin.kubeconfig",
    }
    hosts = [lay_out(host, damage) for host, damage in zip(lab.group("spare"), cases, strict=False)]
    before = [state(host) for host in hosts]

    unsafe_name = {hosts[-2].name: {"openshift_node_group_name": "two words"}}
    result = run(lab, hosts[:-1], hosts[-1:], host_vars=unsafe_name, check=False)

    assert [state(host) for host in hosts] == before
    for host, message in zip(hosts, cases.values(), strict=True):
        assert message in result.output.partition(f"fatal: [{host.name}]")[2].partition("\nfatal")[0]


def test_the_choice_among_kubeconfigs_is_fixed(lab):
    cases = {
        "echo other >system:admin.kubeconfig": "SECRET-system",  # the one in use
        "rm system*; echo c >system:c.kubeconfig; kubeconfig 'token: b' >system:b.kubeconfig": "b",
        "rm -r system* /etc/docker/*": "SECRET-node",
        "kubeconfig 'token: earlier' >bootstrap.kubeconfig": "earlier",
    }
    hosts = [lay_out(host, change) for host, change in zip(lab.group("spare"), cases, strict=False)]

    assert warnings(run(lab, hosts)) == []
    assert [host.read(f"{NODE}/bootstrap.kubeconfig") for host in hosts] == list(map(kubeconfig, cases.values()))
