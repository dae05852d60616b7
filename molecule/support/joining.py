"""What the scenarios that join nodes have in common."""

import json
import re
import shlex
from typing import Any

from lab import Cluster, Host, Lab, LabError, Result, wait_until
from lab.inventory import Inventory
from lab.kubernetes import CERTS

PLAYBOOK = "keelson.kube.kubeadm_join"
CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
WRAPPED = "/opt/wrapped"
# A test in bash, which is false for the "kubeadm join" that only asks which phases there are.
IS_A_JOIN = "[[ $1 = join && $* != *keelson-lists-phases* ]]"
SENTINELS = ("/var/lib/etcd/sentinel", "/etc/kubernetes/manifests/sentinel.yaml", f"{CERTS}/sentinel.crt")

# What kubeadm 1.34 prints in each phase.
WORKER_PHASES = {
    "preflight": "[preflight] Reading configuration",
    "kubelet-config": "[kubelet-start] Writing kubelet configuration",
    "kubelet-start": "[kubelet-start] Starting the kubelet",
    "tls-bootstrap": "to perform the TLS Bootstrap",
    "done": "This node has joined the cluster",
}
CONTROL_PLANE_PHASES = {
    "preflight": "[preflight] Pulling images",
    "certs": '[certs] Generating "',
    "kubeconfig": '[kubeconfig] Writing "admin.conf"',
    "manifests": 'Creating static Pod manifest for "kube-controller-manager"',
    "check-etcd": "[check-etcd]",
    "kubelet-start": "[kubelet-start] Starting the kubelet",
    "tls-bootstrap": "to perform the TLS Bootstrap",
    "mark": "[mark-control-plane] Marking",
    "wait-control-plane": "[control-plane-check] Waiting",
}
STACKED_PHASES = {
    "learner-added": "[etcd] Announced new etcd member",
    "before-promotion": '[etcd] Creating static Pod manifest for "etcd"',
    "promoted": "[etcd] Waiting for the new etcd member",
}


def join(
    lab: Lab,
    *hosts: Host,
    args: tuple[str, ...] = (),
    check: bool = True,
    inventory: Inventory | None = None,
    **variables: object,
) -> Result:
    """Run the playbook on these hosts only."""
    limit = ",".join(host.name for host in hosts)
    return lab.play(PLAYBOOK, f"--limit={limit}", "-v", *args, variables=variables, inventory=inventory, check=check)


def wrap_kubeadm(host: Host, on_join: str) -> None:
    """Put a kubeadm in WRAPPED that runs a script in place of `kubeadm join`, and is the real one otherwise."""
    script = f'#!/bin/bash\nreal=/usr/local/bin/kubeadm\n{IS_A_JOIN} || exec $real "$@"\n{on_join}\n'
    host.write(f"{WRAPPED}/kubeadm", script, 0o755)


def killed_at(text: str, victim: str = "$PPID") -> str:
    """A script that runs the real join, and kills the module, or with "$$" only kubeadm, once it prints the text."""
    return f'exec $real "$@" > >(grep -qF {shlex.quote(text)} && touch /tmp/killed && kill -KILL {victim})'


def kill_join(lab: Lab, marks: dict[Host, str], env: dict[str, str] | None = None) -> None:
    """Run the playbook, with each host's join killed at its mark."""
    inventory = lab.inventory()
    for host, text in marks.items():
        wrap_kubeadm(host, killed_at(text))
        inventory.host_vars[host.name] = {"bin_dir": WRAPPED}
    inventory.host_vars["cp1"] = {"bin_dir": "/usr/local/bin"}
    names = {host.name for host in marks}
    result = lab.play(PLAYBOOK, f"--limit={','.join(names)}", inventory=inventory, check=False, env=env)
    assert result.failed == names, result.output
    for host in marks:
        assert host.exists("/tmp/killed"), result.output
        host.run("rm /tmp/killed")


def place_sentinels(*hosts: Host) -> None:
    for host in hosts:
        for path in SENTINELS:
            host.write(path, "# not the join's\n")


def assert_joined(cluster: Cluster, *hosts: Host) -> None:
    """The Nodes are Ready, and a control plane is marked and serves."""
    cluster.wait_ready(*(host.name for host in hosts))
    nodes = cluster.nodes()
    for host in hosts:
        control_plane = "kube_control_plane" in host.platform.groups
        node = nodes[host.name]
        assert (CONTROL_PLANE_LABEL in node["metadata"]["labels"]) == control_plane
        if control_plane:
            assert CONTROL_PLANE_LABEL in [taint["key"] for taint in node["spec"]["taints"]]
            Cluster(host).wait_serving()


def assert_next_run_finishes(lab: Lab, marks: dict[Host, str], env: dict[str, str] | None = None) -> None:
    place_sentinels(*marks)
    kill_join(lab, marks, env)
    print(join(lab, *marks).output)
    assert_joined(Cluster(lab["cp1"]), *marks)
    for host in marks:
        assert [host.read(path) for path in SENTINELS] == ["# not the join's\n"] * len(SENTINELS)
    assert not join(lab, *marks).changed


def assert_a_learner_with_no_manifest_is_finished(lab: Lab, host: Host) -> None:
    """A kill can come too late for this state, so a patch that cannot apply stops kubeadm there."""
    retire(lab, host)
    host.write("/tmp/patches/etcd+json.json", '[{"op": "remove", "path": "/absent"}]')
    assert join(lab, host, check=False, kubeadm_join_patches_dir="/tmp/patches", kubeadm_join_retries=0).failed
    assert members(lab["cp1"])[host.address]["isLearner"]
    assert not host.exists("/etc/kubernetes/manifests/etcd.yaml")
    join(lab, host)
    assert_joined(Cluster(lab["cp1"]), host)


def etcdctl(host: Host, *args: str) -> str:
    """Run etcdctl against the host's stacked member."""
    files = f"--cacert={CERTS}/etcd/ca.crt --cert={CERTS}/etcd/peer.crt --key={CERTS}/etcd/peer.key"
    return host.run(f"etcdctl --endpoints=https://127.0.0.1:2379 {files} {shlex.join(args)}").stdout


def members(host: Host) -> dict[str, dict[str, Any]]:
    """The stacked members, by address."""
    listed = json.loads(etcdctl(host, "member", "list", "--write-out=json"))["members"]
    return {re.split("[/:]+", member["peerURLs"][0])[1]: member for member in listed}


def retire(lab: Lab, *hosts: Host) -> None:
    """Take hosts out of the cluster, as an operator should, and wipe them."""
    first = lab["cp1"]
    for host in hosts:
        if not lab.group("etcd") and host.address in members(first):
            remove_member(first, host)
    cluster, names = Cluster(first), [host.name for host in hosts]
    lab.wipe(*names)
    cluster.wait_serving()

    def deleted() -> bool:  # a ready API server may still send a request to an etcd member that was just wiped
        return cluster.kubectl("delete", "node", "--ignore-not-found", *names, check=False).returncode == 0

    wait_until(deleted, f"the API server to delete {', '.join(names)}", every=1)


def remove_member(through: Host, host: Host) -> None:
    def removed() -> bool:
        try:
            if member := members(through).get(host.address):
                etcdctl(through, "member", "remove", f"{member['ID']:x}")
        except LabError:  # etcd refuses for some seconds after a member has connected
            return False
        return True

    wait_until(removed, f"etcd to remove {host}", every=1)


def run_module(lab: Lab, host: Host, *args: str, **arguments: object) -> dict[str, Any]:
    """Run the module alone, and return its result, with all that Ansible printed under "output"."""
    playbook = """
        - hosts: all
          gather_facts: false
          tasks:
            - keelson.kube.kubeadm_join: %s
              register: result
              ignore_errors: true
            - copy: {content: "{{ result | to_json }}", dest: /tmp/result.json}
              check_mode: false
              diff: false
    """
    # Through variables, since Ansible quotes the source of a task that fails.
    playbook %= json.dumps({name: f"{{{{ given.{name} }}}}" for name in arguments})
    output = lab.play(playbook, f"--limit={host.name}", "-vvv", "--diff", *args, variables={"given": arguments}).output
    return {**json.loads(host.read("/tmp/result.json")), "output": output}


def credentials(first: Host) -> dict[str, Any]:
    """The module's arguments for a join, from kubeadm's own commands."""
    words = first.run("kubeadm token create --print-join-command").stdout.split()
    return {"api_servers": [words[2]], "token": words[4], "ca_cert_hashes": [words[6]]}


def expire_kubelet_certificate(lab: Lab, host: Host, path: str) -> str:
    """Give the host an expired certificate with its key, and return the text."""
    expired = lab["cp1"].run(f"""
        cd {CERTS}
        openssl req -newkey rsa:2048 -nodes -keyout /tmp/key -subj /O=system:nodes/CN=system:node:{host.name} |
            openssl x509 -req -CA ca.crt -CAkey ca.key -days -1
        cat /tmp/key""")
    host.write(path, expired.stdout)
    return expired.stdout


def secrets(cluster: Cluster) -> set[str]:
    return {item["metadata"]["name"] for item in cluster.get("secrets", "--namespace=kube-system")["items"]}


def snapshot(host: Host) -> str:
    """The hash of every file that a join has to do with."""
    folders = "/etc/kubernetes /var/lib/kubelet/pki /var/lib/kubelet/config.yaml"
    return host.run(f"find {folders} -type f ! -name .keelson-seal -exec sha256sum {{}} + | sort").stdout
