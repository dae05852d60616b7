"""A host that looks broken keeps what works, and one that is broken is not called joined."""

import pytest

from lab import Cluster, wait_until
from support.joining import assert_joined, credentials, expire_kubelet_certificate, join, retire, run_module, snapshot

KUBELET_CONF = "/etc/kubernetes/kubelet.conf"
ROTATED = "/var/lib/kubelet/pki/kubelet-client-current.pem"


@pytest.fixture(scope="module")
def cluster(lab):
    retire(lab, lab["cp3"], lab["w2"])
    return Cluster(lab["cp1"])


@pytest.fixture(scope="module")
def good(lab, cluster):
    return credentials(lab["cp1"])


@pytest.fixture
def worker(lab, good):
    """A Ready worker."""
    retire(lab, lab["w1"])
    assert not run_module(lab, lab["w1"], wait_ready=True, **good)["failed"]
    return lab["w1"]


def assert_left_alone(lab, host, cause, **arguments):
    before = snapshot(host), host.run("pidof kubelet").stdout
    result = run_module(lab, host, api_timeout=3, **arguments)
    assert cause in result["msg"]
    assert (snapshot(host), host.run("pidof kubelet").stdout) == before


def test_a_kubelet_that_is_at_work_is_never_stopped(lab, good, worker):
    worker.run("mv /var/lib/kubelet/kubeadm-flags.env /tmp")
    result = run_module(lab, worker, **good)
    assert (result["state"], result["changed"]) == ("joined", False)
    worker.run("mv /tmp/kubeadm-flags.env /var/lib/kubelet")

    conf = worker.read(KUBELET_CONF)
    worker.write(KUBELET_CONF, conf.replace("certificate-authority-data:", "insecure-skip-tls-verify: true #"))
    assert_left_alone(lab, worker, "cannot tell whether this host has joined", **good)

    # The kubelet has rotated its certificate, and kubelet.conf still names the first one.
    expire_kubelet_certificate(lab, worker, "/tmp/first.pem")
    worker.write(KUBELET_CONF, conf.replace(ROTATED, "/tmp/first.pem"))
    assert_left_alone(lab, worker, 'a Node named "w1" is still Ready', **good)
    assert_left_alone(lab, worker, 'known to the cluster as "w1"', node_name="other", **good)


def test_an_old_node_does_not_vouch_for_a_kubelet_that_cannot_start(lab, cluster, good, worker):
    broken = "/etc/systemd/system/kubelet.service.d/broken.conf"
    worker.write(broken, "[Service]\nExecStart=\nExecStart=/bin/false\n")
    worker.run("systemctl stop kubelet; systemctl daemon-reload")
    worker.write("/etc/kubernetes/.keelson-join", '{"made": {}}')
    unknown = '{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}'
    cluster.kubectl("patch", "node", "w1", "--subresource=status", f"--patch={unknown}")
    assert "does not report to the Node" in run_module(lab, worker, api_timeout=3, **good)["msg"]

    worker.run(f"rm {broken}; systemctl daemon-reload")
    assert run_module(lab, worker, **good)["state"] == "half_joined"
    assert_joined(cluster, worker)


def test_a_running_etcd_keeps_its_data_wherever_it_listens(lab, cluster):
    host, client = lab["cp3"], "http://127.0.0.1:12379"
    urls = f"--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls=http://127.0.0.1:12380"
    host.run(f"setsid -f etcd --data-dir=/var/lib/etcd {urls} </dev/null >/dev/null 2>&1")
    wait_until(lambda: not host.run(f"etcdctl --endpoints={client} put a b", check=False).returncode, "etcd")
    assert "its data was left alone" in join(lab, host, check=False).output
    assert host.run("ls /var/lib/etcd").stdout == "member\n"
    retire(lab, host)


def test_a_retry_does_not_hide_a_control_plane_that_cannot_start(lab, cluster):
    host, manifest = lab["cp2"], "/etc/kubernetes/manifests/kube-scheduler.yaml"
    retire(lab, host)
    patch = '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--no-such-flag"}]'
    host.write("/tmp/patches/kube-scheduler+json.json", patch)
    settings = {"patches_dir": "/tmp/patches", "kubeadm_timeouts": {"controlPlaneComponentHealthCheck": "5s"}}
    settings = {f"kubeadm_join_{name}": value for name, value in (settings | {"api_timeout": 45}).items()}
    failed = join(lab, host, check=False, **settings)
    assert failed.failed == {"cp2"}
    assert "failed in phase wait-control-plane" in failed.output

    host.run(f"sed --in-place /no-such-flag/d {manifest}")
    assert join(lab, host).changed == {"cp2"}
    assert_joined(cluster, host)


def test_a_control_plane_with_an_expired_kubelet_keeps_its_edits(lab, cluster):
    host = lab["cp2"]
    join(lab, host)
    edited = "/etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml"
    host.run(f"systemctl stop kubelet; for file in {edited}; do echo '# mine' >>$file; done")
    etcd = host.run("pidof etcd").stdout
    expire_kubelet_certificate(lab, host, ROTATED)
    cluster.kubectl("delete", "node", "cp2")  # spares the wait for it to stop being Ready

    join(lab, host)

    assert_joined(cluster, host)
    kept = host.run("grep -l '# mine' /etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml.*~").stdout
    assert len(kept.split()) == 5
    assert host.run("pidof etcd").stdout == etcd
