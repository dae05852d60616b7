"""Lost hosts, damaged files, full disks and runs that collide."""

import base64
import re

import pytest

from lab import wait_until
from lab.ssh import PASSWORD
from support.certs import CONVERGE, DIR, FAST, assert_sound, differing, make_company_ca, snapshot, x509

BASE64 = re.compile(rb"[A-Za-z0-9+/]{200,}")


def refusal(lab, *args, **options):
    """Run the playbook, which must fail and write nothing, and return its output."""
    before = snapshot(lab)
    result = lab.play(CONVERGE, *args, check=False, **options)
    assert result.failed
    assert snapshot(lab) == before
    return result.output


def test_a_wiped_first_member_and_damaged_files_get_the_same_bytes_back(lab, converged):
    lab.wipe("e1")
    lab["e2"].run(f"cd {DIR}; cp admin-e2-key.pem member-e2-key.pem; echo junk >node-w1.pem; : >ca.pem")
    lab["e3"].run(f"cd {DIR}; rm admin-e1-key.pem node-w1-key.pem")
    # What kubeadm join does to a control-plane host that is no member.
    lab["cp2"].write(f"{DIR}/node-e1.pem", lab["e2"].read(f"{DIR}/node-e1.pem"))
    lab.play(CONVERGE)
    assert snapshot(lab) == converged


def test_a_member_that_missed_a_refresh_cannot_bring_the_old_key_back(lab, converged):
    with lab["e1"].unreachable(), lab["w2"].unreachable():
        result = lab.play(CONVERGE, variables={"etcd_certs_force": True}, check=False)
    assert (result.unreachable, result.failed) == ({"e1", "w2"}, set())
    refreshed = snapshot(lab)
    assert refreshed["w1/node-w1-key.pem"] != converged["w1/node-w1-key.pem"]
    assert lab.play(CONVERGE).changed == {"e1"}
    assert snapshot(lab)["e1/node-w1-key.pem"] == refreshed["w1/node-w1-key.pem"]
    assert snapshot(lab)["e1/ca-key.pem"] == converged["e1/ca-key.pem"]


def test_members_that_disagree_stop_the_run(lab, converged):
    make_company_ca(lab["e3"])
    lab["e3"].run(f"cp /root/ca/root.pem {DIR}/ca.pem")
    lab["w1"].run(f"rm {DIR}/node-w1.pem")
    output = refusal(lab)
    for names, host in (("e1, e2", "e1"), ("e3", "e3")):
        assert f"{names}: SHA-256 {x509(lab[host], 'ca', '-fingerprint', '-sha256').split('=')[1]}" in output


def test_one_member_of_three_does_not_speak_for_the_cluster(lab, converged):
    lab["w1"].run(f"rm {DIR}/ca.pem")
    with lab["e2"].unreachable(), lab["e3"].unreachable():
        assert "bring back e2, e3" in refusal(lab, "--limit=w1")


def test_a_mistake_in_the_inventory_is_not_taken_for_a_default(lab, converged):
    inventory = lab.inventory()
    inventory.group_vars["all"] = {"etcd_cert_dir": "{{ typo }}/ssl"}
    assert "etcd_cert_dir cannot be evaluated" in refusal(lab, inventory=inventory)
    inventory.group_vars["all"] = {}
    inventory.host_vars["w1"] = {"ansible_host": "e2"}
    assert "e2 and w1 are one directory on one machine" in refusal(lab, inventory=inventory)


def test_pruning_keeps_the_name_that_the_api_servers_read(lab, converged):
    inventory = lab.inventory().without("cp2")
    manifest = f"- --etcd-certfile={DIR}/node-cp2.pem\n- --etcd-keyfile={DIR}/node-cp2-key.pem\n"
    lab["e1"].write("/etc/ssl/etcd/manifest", manifest)
    variables = {"etcd_certs_prune": True, "etcd_certs_apiserver_manifest": "/etc/ssl/etcd/manifest"}
    lab.play(CONVERGE, inventory=inventory, variables=variables)
    assert snapshot(lab)["e1/node-cp2-key.pem"] == f"-> {DIR}/node-e1-key.pem"
    assert "e2/node-cp2-key.pem" not in snapshot(lab)
    assert lab.play(CONVERGE, inventory=inventory, variables=variables).changed == set()


def test_no_ca_is_made_while_a_client_shows_that_there_was_one(lab, converged):
    for host in lab.group("etcd"):
        host.run(f"rm -r {DIR}")
    assert "ca.pem on cp2" in refusal(lab)


def test_no_ca_is_made_unless_all_answer_and_it_is_allowed(empty):
    assert "reachable: w2" in refusal(empty, "--limit=!w2")
    with empty["e3"].unreachable():
        assert "reachable: e3" in refusal(empty)
    assert "etcd_certs_create_ca" in refusal(empty, variables={"etcd_certs_create_ca": "false"})


def test_with_no_ca_key_it_distributes_and_names_what_it_cannot_issue(lab, converged):
    for host in lab.group("etcd"):
        host.run(f"cd {DIR}; rm ca-key.pem node-w2*")
    for name in ("e3", "w1", "w2"):
        lab[name].run(f"rm -r {DIR}")
    result = lab.play(CONVERGE, check=False)
    assert result.failed == {"w2"}
    assert "node-w2.pem needs issuing (missing), but no member has the CA's key" in result.output
    assert {name.split("/")[1] for name in differing(converged, snapshot(lab))} == {
        "ca-key.pem",
        "node-w2.pem",
        "node-w2-key.pem",
    }


def test_a_full_disk_leaves_the_old_files_whole(lab, converged):
    w1 = lab["w1"]
    w1.run(f"cp -a {DIR} /tmp/ssl; mount -t tmpfs -o size=20k,mode=700 tmpfs {DIR}; cp -a /tmp/ssl/. {DIR}")
    try:
        result = lab.play(CONVERGE, "--limit=w1", variables={"etcd_certs_force": True}, check=False)
        assert "no space left on device" in result.output
        assert not [name for name in differing(converged, snapshot(lab)) if name.startswith("w1/")]
        assert not list(w1.path(DIR).glob("*.tmp"))
    finally:
        w1.run(f"umount {DIR}; rm -r /tmp/ssl")
    lab.play(CONVERGE)
    assert_sound(lab)


@pytest.mark.parametrize("task", ["Issue, and seal", "Install what differs"])
def test_a_killed_first_run_is_finished_by_the_next(empty, task):
    play = empty.start(CONVERGE, variables=FAST)
    play.wait_for(task)
    play.kill()
    for host in empty.hosts:  # what the killed run started there goes on
        wait_until(lambda host=host: not host.run("pgrep -f '[k]eelson-'", check=False).stdout, "the killed run to end")
    made = snapshot(empty).get("e1/ca.pem")
    empty.play(CONVERGE, variables=FAST)
    assert made in (None, snapshot(empty)["w1/ca.pem"])
    assert_sound(empty)


def test_two_first_runs_at_once_make_one_ca(empty):
    reversed_members = empty.inventory()
    reversed_members.groups["etcd"].reverse()
    plays = [empty.start(CONVERGE), empty.start(CONVERGE, inventory=reversed_members)]
    results = [play.wait(check=False) for play in plays]
    assert all(result.returncode == 0 or "another run" in result.output for result in results)
    assert 0 in [result.returncode for result in results]
    assert not [name for name in snapshot(empty) if "ca-old" in name]
    assert_sound(empty)


def test_no_private_key_passes_the_controller_in_the_clear(lab, converged, tmp_path):
    # The issuer must collect, issue and deliver.
    lab["e1"].run(f"cd {DIR}; rm ca-key.pem admin-e2*")
    lab["e2"].run(f"cd {DIR}; rm ca-key.pem admin-e1*")
    lab["e3"].run(f"cd {DIR}; rm admin-*")
    env = {
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path / "facts"),
        "ANSIBLE_LOG_PATH": str(tmp_path / "log"),
        "ANSIBLE_LOCAL_TEMP": str(tmp_path / "live"),
        "ANSIBLE_KEEP_REMOTE_FILES": "true",
    }
    # Under su the arguments go through a file on the host. The last task keeps the controller's files.
    inventory = lab.inventory()
    through_su = {"ansible_user": "deploy", "ansible_become_method": "su", "ansible_become_password": PASSWORD}
    inventory.host_vars["w1"] = {"etcd_certs_force": True, "ansible_become": True, **through_su}
    result = lab.play(
        f"""
        - hosts: all
          gather_facts: false
          roles: [keelson.kube.endpoint_facts, keelson.kube.etcd_certs]
          post_tasks:
            - {{debug: {{var: "hostvars[inventory_hostname]"}}}}
            - command: cp -r {tmp_path}/live {tmp_path}/kept
              delegate_to: localhost
              run_once: true
              vars: {{ansible_become: false}}
        """,
        "-vvv",
        "--diff",
        env=env,
        inventory=inventory,
    )
    seen = [result.output.encode()] + [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    seen.append(lab["w1"].run("cat /home/deploy/.ansible/tmp/*/input").stdout.encode())
    assert b'"bundle": "' in seen[-1]
    assert any(b'"bundle": "' in text for text in seen[:-1])
    for _ in range(2):  # base64, and base64 within it
        seen += [base64.b64decode(run[: len(run) // 4 * 4]) for text in seen for run in BASE64.findall(text)]
    everything = b"".join(seen)
    assert b"PRIVATE KEY-----\nMI" not in everything
    for key in lab["e1"].path(DIR).glob("*-key.pem"):
        assert key.read_bytes().splitlines()[12] not in everything


def test_a_host_of_another_etcd_fails_untouched(lab, converged):
    cp2 = lab["cp2"]
    cp2.run(f"rm -r {DIR}")
    cp2.run(f"$(ls /root/.ansible/keelson/keelson-*) etcd_certs --dir {DIR} --members cp2 --key-type ecdsa")
    before = snapshot(lab)
    lab["w1"].run(f"rm {DIR}/node-w1.pem")
    result = lab.play(CONVERGE, check=False)
    assert (result.failed, snapshot(lab)) == ({"cp2"}, before)
    assert "seems to serve another etcd" in result.output
    assert not list(cp2.path(DIR).glob(".*"))


@pytest.mark.parametrize("spoil", ["mount -o remount,ro {}", "cat /dev/zero >{}/filler || true"])
def test_another_member_issues_when_the_first_cannot_write(lab, converged, spoil):
    for host in lab.hosts:
        host.run(f"rm -f {DIR}/node-w2*")
    e1 = lab["e1"]
    e1.run(f"cp -a {DIR} /tmp/ssl; mount -t tmpfs -o size=1m,mode=700 tmpfs {DIR}; cp -a /tmp/ssl/. {DIR}")
    try:
        e1.run(spoil.format(DIR))
        for args in (["--check"], []):
            result = lab.play(CONVERGE, *args, check=False)
            assert (result.failed, result.changed) == ({"e1"}, {"e2", "e3", "w2"})
    finally:
        e1.run(f"umount {DIR}; rm -r /tmp/ssl")
    lab["w2"].run(f"cd {DIR}; openssl verify -CAfile ca.pem node-w2.pem")


def test_calicos_hard_links_follow_a_renewal(lab, converged):
    w1, links = lab["w1"], {"ca.pem": "ca_cert.crt", "node-w1.pem": "cert.crt", "node-w1-key.pem": "key.pem"}
    w1.run("mkdir -p /etc/calico/certs;" + "".join(f"ln {DIR}/{a} /etc/calico/certs/{b};" for a, b in links.items()))
    try:
        assert lab.play(CONVERGE, "--limit=w1", variables={"etcd_certs_force": True}).warnings == []
        assert "w1/node-w1-key.pem" in differing(converged, snapshot(lab))
        for ours, theirs in links.items():
            assert w1.path(f"{DIR}/{ours}").samefile(w1.path(f"/etc/calico/certs/{theirs}"))
    finally:
        w1.run("rm -r /etc/calico")
