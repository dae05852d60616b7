"""What only a furnished cluster can have wrong. Each test leaves it healthy, by the commands that it was given."""

import contextlib
import json
import shlex

from lab import Cluster, wait_until
from lab.furnishing import ADMISSION_DIR
from lab.kubernetes import CERTS
from lab.programs import SANDBOX_IMAGE
from support.expiring import RENEW, processes, shorten, status

MANIFESTS = "/etc/kubernetes/manifests"
ENCRYPTION = f"{CERTS}/secrets_encryption.yaml"


@contextlib.contextmanager
def edited(host, path, old, new):
    before, mode = host.read(path), host.path(path).stat().st_mode & 0o777
    assert old in before
    host.write(path, before.replace(old, new, 1), mode)
    try:
        yield
    finally:
        host.write(path, before, mode)


def await_no_finding(lab):
    wait_until(lambda: not status(lab).found, "a status with no finding", timeout=120, every=3)


def test_a_dead_scheduler_and_a_key_that_differs(lab):
    Cluster(lab["cp1"]).wait_ready(*(host.name for host in lab.hosts))
    key = lab["cp3"].read(ENCRYPTION).partition("secret: ")[2].split()[0]
    with (
        edited(lab["cp1"], f"{MANIFESTS}/kube-scheduler.yaml", "--leader-elect", "--no-such-flag"),
        edited(lab["cp3"], ENCRYPTION, key, key[::-1]),
    ):
        wait_until(lambda: not processes(lab["cp1"])["kube-scheduler"], "the scheduler to stop")
        found = status(lab, "-vvv")
    await_no_finding(lab)
    assert found.found == {("cp1", "component_down"), ("cluster", "shared_file_differs")}
    assert "one version on cp1, cp2; one version on cp3" in found.finding("cluster", "shared_file_differs")["problem"]
    assert key not in found.result.output


def test_an_admission_plugins_file_that_differs(lab):
    with edited(lab["cp2"], f"{ADMISSION_DIR}/podsecurity.yaml", "privileged", "baseline"):
        found = status(lab)
    assert found.found == {("cluster", "shared_file_differs")}
    assert "PodSecurity" in found.finding("cluster", "shared_file_differs")["problem"]


def test_a_lost_manifest_comes_back_by_the_commands_that_are_given(lab):
    lab["cp3"].run(f"rm {MANIFESTS}/kube-scheduler.yaml")
    lab.play(*shlex.split(status(lab).finding("cp3", "component_down")["command"])[1:])
    lab.play("keelson.kube.kubeadm_join")
    await_no_finding(lab)
    assert processes(lab["cp3"])["kube-scheduler"]


def test_a_copy_of_a_manifest(lab):
    lab["cp2"].run(f"cp {MANIFESTS}/kube-scheduler.yaml {MANIFESTS}/kube-scheduler.yaml.bak")
    refused = lab.play(RENEW, "--limit=cp2", variables={"kubeadm_certs_renew_days": 400}, check=False)
    lab["cp2"].run(status(lab).finding("cp2", "stray_manifest")["command"])
    await_no_finding(lab)
    assert (refused.changed, refused.failed) == (set(), {"cp2"})
    assert "kube-scheduler.yaml.bak" in refused.output


def test_marks_a_cordon_and_another_ca_in_cluster_info(lab):
    cluster, inventory = Cluster(lab["cp1"]), lab.inventory()
    inventory.host_vars.setdefault("w1", {})["node_labels"] = {"zone": "a"}
    inventory.host_vars.setdefault("cp2", {})["node_labels"] = {"address": "{{ main_ip }}"}
    cluster.kubectl("cordon", "w1")
    info = cluster.get("configmap", "--namespace=kube-public", "cluster-info")["data"]["kubeconfig"]
    ours = info.partition("certificate-authority-data: ")[2].split()[0]
    other = lab["cp1"].run(f"base64 -w0 {CERTS}/front-proxy-ca.crt").stdout
    patch = json.dumps({"data": {"kubeconfig": info.replace(ours, other)}})
    cluster.kubectl("patch", "configmap", "--namespace=kube-public", "cluster-info", f"--patch={patch}")
    found = status(lab, inventory=inventory)
    assert found.found == {
        ("w1", "node_lacks_mark"),
        ("cluster", "nothing_schedulable"),
        ("cluster", "stale_config_map"),
    }
    assert any("cp2: node_labels, which cannot be evaluated" in line for line in found.report["summary"])

    lab["cp1"].run(found.finding("cluster", "nothing_schedulable")["command"])
    lab.play("keelson.kube.kubeadm_endpoints")
    lab.play("keelson.kube.kubeadm_join", "--limit=w1", inventory=inventory)
    assert cluster.get("configmap", "--namespace=kube-public", "cluster-info")["data"]["kubeconfig"] == info
    cluster.kubectl("taint", "node", "cp3", "node-role.kubernetes.io/control-plane-")
    found = status(lab, inventory=inventory)
    assert found.found == {("cp3", "node_lacks_mark")}
    lab["cp1"].run(found.finding("cp3", "node_lacks_mark")["command"])


def test_a_kubelet_conf_that_holds_its_certificate_is_mended_by_the_command_that_is_given(lab):
    host = lab["cp3"]
    host.run(f"""
        cd /root
        openssl req -newkey rsa:2048 -nodes -subj /O=system:nodes/CN=system:node:cp3 -keyout old.key |
            openssl x509 -req -days 3 -CA {CERTS}/ca.crt -CAkey {CERTS}/ca.key -out old.crt
        sed -i -e "s#client-certificate:.*#client-certificate-data: $(base64 -w0 old.crt)#" \\
            -e "s#client-key:.*#client-key-data: $(base64 -w0 old.key)#" /etc/kubernetes/kubelet.conf""")
    found = status(lab)
    assert found.found == {("cp3", "certificate_due")}
    host.run(found.finding("cp3", "certificate_due")["command"])
    assert not status(lab).found


def test_a_copied_pair_of_etcds_and_a_pod_that_mounts_admin_conf(lab):
    host = lab["cp3"]
    for ending in ("crt", "key"):
        host.write(f"{CERTS}/etcd/peer.{ending}", lab["cp1"].read(f"{CERTS}/etcd/peer.{ending}"), 0o600)
    shorten(host, "72h", "admin.conf")
    container = {"name": "kube-vip", "image": SANDBOX_IMAGE, "volumeMounts": [{"name": "a", "mountPath": "/a.conf"}]}
    volume = {"name": "a", "hostPath": {"path": "/etc/kubernetes/admin.conf"}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-vip", "namespace": "kube-system"}}
    pod["spec"] = {"hostNetwork": True, "containers": [container], "volumes": [volume]}
    host.write(f"{MANIFESTS}/vip.yml", json.dumps(pod))

    def vip():
        return host.run("grep -l /containers/kube-vip/ /proc/[0-9]*/mountinfo", check=False).stdout

    wait_until(vip, "the pod that mounts admin.conf")
    before = vip()
    assert status(lab).found >= {("cp3", "certificate_lacks_name"), ("cp3", "certificate_due")}
    assert lab.play(RENEW).changed == {"cp3"}
    assert vip() not in ("", before)
    host.run(f"rm {MANIFESTS}/vip.yml")
    assert host.address in host.run(f"openssl x509 -noout -ext subjectAltName -in {CERTS}/etcd/peer.crt").stdout
    await_no_finding(lab)  # its kubelet had no API while its member restarted


def test_kubeconfigs_in_another_folder_are_renewed_there(lab):
    host, variables = lab["cp2"], {"kube_config_dir": "/srv/kubernetes"}
    shorten(host, "72h", "admin.conf")
    host.run("""
        mkdir -p /srv/kubernetes; cd /etc/kubernetes
        for name in *; do
            [ -d $name ] && mount --mkdir --bind $name /srv/kubernetes/$name
            [ -d $name ] || [ $name = admin.conf ] || ln $name /srv/kubernetes
        done
        mv admin.conf /srv/kubernetes""")
    try:
        assert status(lab, variables=variables).found == {("cp2", "certificate_due")}
        assert lab.play(RENEW, variables=variables).changed == {"cp2"}
        assert not status(lab, variables=variables).found
    finally:
        host.run("mv /srv/kubernetes/admin.conf /etc/kubernetes")
        host.run("findmnt --list --noheadings --output TARGET | grep ^/srv/kubernetes/ | xargs umount")
