"""Rotating the CA of a real three-member etcd while a worker writes to it."""

import contextlib
import json
import re
import threading
import time

import pytest

from lab import Etcd, wait_until
from support.awx import Awx
from support.certs import CONVERGE, DIR, assert_sound, differing, make_company_ca, snapshot

ROTATE = "keelson.kube.etcd_rotate_ca"
HOLD = "/run/keelson/hold.json"


@pytest.fixture(scope="module")
def etcd(lab):
    cluster = Etcd(lab.group("etcd"))
    cluster.start()
    return cluster


def as_worker(lab, endpoint, command, client=DIR):
    return lab["w1"].run(
        f"etcdctl --endpoints={endpoint} --dial-timeout=1s --command-timeout=3s --cacert={DIR}/ca.pem "
        f"--cert={client}/node-w1.pem --key={client}/node-w1-key.pem {command}",
        check=False,
    )


@contextlib.contextmanager
def steady_writes(lab, etcd):
    """Write throughout. As with any etcd client, a write is refused only when no member takes it."""
    prefix, taken, refused, stop = f"run{time.monotonic_ns()}/", [], [], threading.Event()

    def write():
        while not stop.wait(0.1):
            key = f"{prefix}{len(taken) + len(refused)}"
            accepted = any(as_worker(lab, url, f"put {key} value").returncode == 0 for url in etcd.endpoints)
            (taken if accepted else refused).append(key)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
    assert refused == []
    assert len(taken) > 10
    assert set(etcd.ctl("get", "--prefix", "--keys-only", prefix).stdout.split()) == set(taken)


@contextlib.contextmanager
def a_whole_rotation(lab, etcd):
    before = snapshot(lab)
    old_key = lab["e1"].read(f"{DIR}/ca-key.pem")
    lab["w1"].run(f"rm -rf /root/old; cp -a {DIR} /root/old")
    with steady_writes(lab, etcd):
        yield
    after = snapshot(lab)
    assert {name for name in before if name not in differing(before, after) and "ca-old" not in name} == set()
    assert not [name for name in after if "ca-next" in name]
    for member, url in zip(etcd.members, etcd.endpoints, strict=True):
        assert old_key in [path.read_text() for path in member.path(DIR).glob("ca-old-*-key.pem")]
        assert before["e1/ca.pem"] in [digest for name, digest in after.items() if f"{member}/ca-old" in name]
        assert as_worker(lab, url, "get key").returncode == 0
        assert as_worker(lab, url, "get key", client="/root/old").returncode != 0


def refusal(lab, *args, **options):
    before = snapshot(lab)
    result = lab.play(ROTATE, *args, check=False, **options)
    assert result.returncode != 0
    assert snapshot(lab) == before
    return result.output


def test_check_shows_the_plan(lab, etcd):
    before = snapshot(lab)
    output = lab.play(ROTATE, "--check").output
    assert "trust: add the new CA to ca.pem on 5 hosts; restart etcd on e1, e2, e3" in output
    assert "reissue: issue 9 certificates" in output
    assert snapshot(lab) == before


def test_it_refuses_to_begin_on_an_unhealthy_cluster(lab, etcd):
    etcd.stop(lab["e3"])
    try:
        assert "only on a healthy cluster, so mend these members first. e3:" in refusal(lab)
    finally:
        etcd.start(lab["e3"])


def test_it_refuses_to_leave_a_host_or_an_api_server_behind(lab, etcd):
    assert "reachable: w1" in refusal(lab, "--limit=etcd")
    lab["e1"].write("/etc/kubernetes/manifests/kube-apiserver.yaml", "")
    try:
        assert "e1 runs kube-apiserver" in refusal(lab)
    finally:
        lab["e1"].run("rm -r /etc/kubernetes")


def test_a_member_that_etcd_has_and_the_inventory_lacks_refuses_it(lab, etcd):
    def add():  # etcd refuses for some seconds after a member has connected
        return etcd.ctl("member", "add", "gone", f"--peer-urls=https://{lab['w1'].address}:2380", check=False).stdout

    wait_until(add, "etcd to add a member", every=1)
    [gone] = [line.split(",")[0] for line in etcd.ctl("member", "list").stdout.splitlines() if "unstarted" in line]
    try:
        for args in (["--check"], []):
            assert f"run keelson.kube.etcd_members with -e etcd_members_remove={gone}" in refusal(lab, *args)
    finally:
        etcd.ctl("member", "remove", gone)


def test_it_makes_no_ca_where_it_may_not(lab, etcd):
    assert "this run may not make a CA" in refusal(lab, variables={"etcd_certs_create_ca": False})


def test_a_rotation_refuses_no_write_and_covers_etcd_events(lab, etcd, etcd_events):
    etcd_events.settings = {"LISTEN_CLIENT_HTTP_URLS": "https://{address}:2384"}
    etcd_events.start()
    variables = {
        "etcd_certs_client_restart_command": f"grep -c BEGIN {DIR}/ca.pem >>/root/restarts",
        "etcd_events_cluster_enabled": True,
    }
    assert "Set etcd_certs_events_http_port" in refusal(lab, variables=variables)
    with a_whole_rotation(lab, etcd):
        result = lab.play(ROTATE, variables={**variables, "etcd_certs_events_http_port": 2384})
        assert (result.warnings, result.changed) == ([], {"e1", "e2", "e3", "w1"})  # mon is in no play
    for url in etcd_events.endpoints:
        assert as_worker(lab, url, "get key").returncode == 0
        assert as_worker(lab, url, "get key", client="/root/old").returncode != 0
    assert not any(host.exists(HOLD) for host in lab.hosts)
    assert [lab[name].read("/root/restarts").split() for name in ("e1", "w1")] == [["2", "2", "1"]] * 2
    assert not lab["e2"].exists("/root/restarts")
    assert len(list(lab["e1"].path("/var/backups/etcd").glob("*-before-rotation.db"))) == 1
    assert_sound(lab)
    assert lab.play(CONVERGE).changed == set()


def test_the_template_for_awx_rotates(lab, etcd, tmp_path):
    before = lab["w1"].read(f"{DIR}/ca.pem")
    status, artifacts = Awx(lab, tmp_path).launch("etcd CA, rotate")
    assert (status, len(artifacts["etcd_rotate_ca"]["stages"])) == ("successful", 4)
    assert before not in lab["w1"].read(f"{DIR}/ca.pem")
    assert as_worker(lab, etcd.endpoints[0], "put by awx").returncode == 0


def test_a_listed_client_still_reads_after_the_rotations_and_is_reported(lab, etcd):
    pair = f"--cacert={DIR}/ca.pem --cert={DIR}/client-prometheus.pem --key={DIR}/client-prometheus-key.pem"
    assert lab["mon"].run(f"etcdctl --endpoints={etcd.endpoints[0]} {pair} get by").stdout == "by\nawx\n"
    assert not lab["mon"].exists(f"{DIR}/ca-key.pem")
    assert re.search(r"client-prometheus.pem .* e1,e2,e3,mon", lab.play("keelson.kube.etcd_certs_report").output)
    with lab["mon"].unreachable():
        refused = lab.play(ROTATE, check=False)
    assert (refused.changed, "with these hosts reachable: mon" in refused.output) == (set(), True)


def test_a_second_run_stops_at_once_and_a_run_that_lost_the_hold_changes_no_more(lab, etcd):
    wait = "touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; systemctl restart etcd"
    with a_whole_rotation(lab, etcd):
        first = lab.start(ROTATE, variables={"etcd_certs_restart_command": wait})
        wait_until(lambda: lab["e1"].exists("/tmp/began"), "the first restart", timeout=180)
        for args in (["--check"], []):
            assert "the cluster is held by keelson.kube.etcd_rotate_ca, which" in refusal(lab, *args)
        for host in lab.hosts:  # as a reboot does
            host.run(f"rm -f {HOLD}")
        assert "the cluster is held by keelson.kube.etcd_rotate_ca, which" in refusal(lab)
        lab["e2"].run("rm /var/lib/keelson/hold.json")
        lab["e1"].run("touch /tmp/go")
        assert "this run no longer holds the cluster" in first.wait(check=False).output
        assert not lab["e2"].exists("/tmp/began")
        assert not any(host.exists(HOLD) for host in lab.hosts)

        slow = {"etcd_certs_restart_command": "sleep 601 & wait", "etcd_certs_restart_timeout": 1}
        assert "did not end within 1s" in lab.play(ROTATE, variables=slow, check=False).output
        assert not lab["e1"].run("pgrep -fx 'sleep 601'", check=False).stdout

        # A run that died on another controller leaves this.
        holder = {"run": "dead", "user": "ops", "machine": "awx", "jobs": ["a job"], "until": "2100-01-01T00:00:00Z"}
        lab["e3"].write(HOLD, json.dumps(holder))
        assert "-e keelson_lift_hold=dead" in refusal(lab)
        lab.play(ROTATE, variables={"keelson_lift_hold": "dead"})


def test_a_rotation_killed_in_each_stage_resumes(lab, etcd):
    def kill_after(stage, text):
        play = lab.start(ROTATE, variables=own_ca)
        play.wait_for(text)
        play.kill()
        assert f'stopped in its stage "{stage}"' in " ".join(lab.play(CONVERGE).output.split())

    own_ca = {f"etcd_certs_new_ca_{name}": path for name, path in make_company_ca(lab["e2"]).items()}
    with a_whole_rotation(lab, etcd):
        no_restart = {**own_ca, "etcd_certs_restart_command": "true", "etcd_certs_restart_timeout": "1"}
        failed = lab.play(ROTATE, variables=no_restart, check=False)
        assert (failed.returncode, "e1" in failed.changed) == (2, True)
        assert "e1 has not restarted and served a client" in failed.output
        kill_after("trust", "restart etcd on e1")
        kill_after("reissue", "Install the files of stage 2 of 4, reissue")
        with lab["w1"].unreachable(ssh_only=True):
            refusal(lab, variables=own_ca)
        kill_after("drop", "Install the files of stage 3 of 4, drop")
        assert "the same process is still running" in lab.play(ROTATE, variables=no_restart, check=False).output
        etcd.stop(lab["e3"])  # as when a restart is cut short
        assert "stage 2 of 4" not in lab.play(ROTATE, variables=own_ca).output
    assert lab["w1"].read(f"{DIR}/ca.pem") == lab["e2"].read("/root/ca/issuing.pem")
    assert "is your own, and a self-signed one would replace it" in refusal(lab)
