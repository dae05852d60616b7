"""What a rotation and a first install refuse, by what they see of a real etcd and its clients."""

import pytest

from lab import Etcd, wait_until
from support.certs import CONVERGE, DIR, assert_sound, snapshot, x509

ROTATE = "keelson.kube.etcd_rotate_ca"
COPIES = "/etc/calico/certs"
COPY = (
    f"cd {DIR}; cp ca.pem {COPIES}/ca_cert.crt; cp node-w1.pem {COPIES}/cert.crt; cp node-w1-key.pem {COPIES}/key.pem"
)


@pytest.fixture(scope="module")
def etcd(lab):
    cluster = Etcd(lab.group("etcd"))
    cluster.start()
    return cluster


def failure(lab, playbook, *args, **options):
    result = lab.play(playbook, *args, check=False, **options)
    assert result.returncode != 0
    return " ".join(result.output.split())


def refusal(lab, playbook, **options):
    """The output of a run that is refused, as its check is, and changes no file."""
    before = snapshot(lab)
    outputs = [failure(lab, playbook, *args, **options) for args in (["--check"], [])]
    assert snapshot(lab) == before
    return outputs


def test_swapped_addresses_refuse_a_rotation_and_cut_no_member_off(lab, etcd):
    swapped = lab.inventory()
    swapped.host_vars = {"e1": {"ip": lab["e2"].address}, "e2": {"ip": lab["e1"].address}}
    for output in refusal(lab, ROTATE, inventory=swapped):
        assert f"gives e1 the address {lab['e2'].address}, at which e2 serves" in output

    for member in etcd.members:
        member.run(f"rm {DIR}/member-e1*")
    lab.play(CONVERGE, inventory=swapped)
    assert lab["e1"].address in x509(lab["e1"], "member-e1", "-ext", "subjectAltName")
    etcd.wait_healthy()


def test_a_slice_of_new_hosts_gets_no_ca(lab, etcd):
    alone, host = lab.inventory().without("e1", "e2", "w1"), lab["e3"]
    host.run(f"mv {DIR} /root/aside")
    try:
        for output in refusal(lab, CONVERGE, inventory=alone, variables={"etcd_certs_create_ca": True}):
            assert "and the inventory has only 1" in output
        host.run("mv /etc/etcd.env /root")
        for output in refusal(lab, CONVERGE, inventory=alone, variables={"awx_job_id": 7}):
            assert "the whole inventory or a slice" in output
        lab.play(CONVERGE, "--check", inventory=alone, variables={"awx_job_id": 7, "etcd_certs_create_ca": True})
    finally:
        host.run(f"rm -rf {DIR}; mv /root/aside {DIR}; [ -e /etc/etcd.env ] || mv /root/etcd.env /etc")
    for output in refusal(lab, CONVERGE, variables={"etcd_certs_dir": "/etc/mistyped"}):
        assert f"already has etcd's CA in {DIR}/ca.pem" in output


@pytest.fixture
def watcher(lab, etcd):
    """A client on w1 that reads its CA only when it starts, from copies that are on another file system."""
    host = lab["w1"]
    host.run(f"mkdir -p {COPIES}; mount -t tmpfs none {COPIES}; {COPY}")
    files = f"-E ETCDCTL_CACERT={COPIES}/ca_cert.crt -E ETCDCTL_CERT={COPIES}/cert.crt -E ETCDCTL_KEY={COPIES}/key.pem"
    host.run(
        f"systemd-run --unit=watcher -p StandardOutput=append:/root/seen {files} "
        f"$(command -v etcdctl) --endpoints={','.join(etcd.endpoints)} watch news"
    )

    def expect_news(text):
        wait_until(lambda: etcd.ctl("put", "news", text) and text in host.read("/root/seen"), f"the news {text}")

    expect_news("begun")
    yield expect_news
    host.run(f"systemctl stop watcher; umount {COPIES}; rm -r /etc/calico /root/seen")


def test_a_rotation_waits_for_a_client_that_has_the_old_ca(lab, watcher):
    host = lab["w1"]
    assert f"these clients of etcd: {COPIES} on w1, etcdctl" in " ".join(lab.play(ROTATE, "--check").output.split())
    assert f"needs the host's ca.pem in place of {COPIES}/ca_cert.crt" in failure(lab, ROTATE)
    host.run(COPY)
    assert "started before the host's certificates changed" in failure(lab, ROTATE)
    watcher("untouched")

    host.run("systemctl restart watcher")
    assert f"needs the host's new pair in place of {COPIES}/cert.crt" in failure(lab, ROTATE)
    watcher("reissued")

    host.run(f"{COPY}; systemctl restart watcher")
    lab.play(ROTATE)
    watcher("finished")
    assert_sound(lab)


def test_with_a_command_for_that_client_one_run_is_enough(lab, watcher):
    inventory = lab.inventory()
    inventory.host_vars = {"w1": {"etcd_certs_client_restart_command": f"{COPY}; systemctl restart watcher"}}
    assert lab.play(ROTATE, inventory=inventory).warnings == []
    watcher("finished")
