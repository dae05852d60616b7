"""The ordinary life of a cluster: first run, second run, hosts that come and go."""

import re

import pytest

from support.certs import CONVERGE, DIR, FAST, assert_sound, differing, make_company_ca, snapshot, x509

MEMBERS = ["e1", "e2", "e3"]


def pairs(*names):
    return {f"{name}{suffix}.pem" for name in names for suffix in ("", "-key")}


def on(hosts, files):
    return {f"{host}/{file}" for host in hosts for file in files}


def test_the_layout_is_kubesprays(lab, converged):
    everything = pairs("ca", *(f"{kind}-{host}" for kind in ("member", "admin") for host in MEMBERS))
    everything |= pairs("node-e1", "node-cp2", "node-w1", "node-w2")
    assert set(converged) == (
        on(MEMBERS, everything)
        | on(["cp2"], {"ca.pem"} | pairs("node-cp2", "node-e1"))
        | on(["w1"], {"ca.pem"} | pairs("node-w1"))
        | on(["w2"], {"ca.pem"} | pairs("node-w2"))
    )
    assert converged["cp2/node-e1-key.pem"] == f"-> {DIR}/node-cp2-key.pem"
    assert lab["w1"].run(f"cd {DIR}; stat -c %a . .keelson-seal node-w1-key.pem").stdout.split() == [
        "700",
        "600",
        "600",
    ]
    assert_sound(lab)


def test_only_a_member_can_pose_as_itself(lab, converged):
    e1 = lab["e1"]
    names = set(re.findall(r"(?:DNS|IP Address):([^,\s]+)", x509(e1, "member-e2", "-ext", "subjectAltName")))
    service = {"etcd", "etcd.kube-system", "etcd.kube-system.svc", "etcd.kube-system.svc.cluster.local"}
    assert names == {"e2", lab["e2"].address, "localhost", "127.0.0.1", "0:0:0:0:0:0:0:1"} | service
    for pair, serves in (("member-e2", True), ("admin-e2", False), ("node-w1", False)):
        usage = x509(e1, pair, "-ext", "extendedKeyUsage")
        assert ("Client" in usage, "Server" in usage) == (True, serves)


def test_a_second_run_costs_one_session_a_host(lab, converged):
    before = lab.sessions()
    result = lab.play(CONVERGE)
    assert (result.changed, result.warnings, lab.sessions() - before) == (set(), [], len(lab.hosts))


def test_check_predicts_a_first_run_exactly(empty):
    def changes(result):
        return sorted(re.findall(r"^\+\+\+ after: .*|^\+(?:subject|name|key).*", result.output, re.MULTILINE))

    predicted = empty.play(CONVERGE, "--check", "--diff", variables=FAST)
    assert not any(host.exists("/etc/ssl/etcd") for host in empty.hosts)
    real = empty.play(CONVERGE, "--diff", variables=FAST)
    assert (changes(predicted), predicted.changed) == (changes(real), real.changed)
    assert predicted.output.count("+++ after: ") == len(snapshot(empty))


def test_the_flows_facts_and_handler(lab, converged):
    lab["w1"].run(f"rm {DIR}/node-w1.pem")
    lab["w2"].run(f"chown deploy {DIR}/node-w2-key.pem")  # a change, but not of a secret
    result = lab.play("""
        - hosts: kube_node
          gather_facts: false
          roles: [{role: keelson.kube.etcd_certs, etcd_certs_owner: root}]
          handlers:
            - {name: theirs, listen: Set etcd_secret_changed, debug: {msg: "heard on {{ inventory_hostname }}"}}
          post_tasks:
            - debug: {msg: "{{ inventory_hostname }} serial={{ etcd_client_cert_serial }} {{ etcd_secret_changed }}"}
        """)
    assert f"w1 {x509(lab['w1'], 'node-w1', '-serial')} True" in result.output
    assert f"w2 {x509(lab['w2'], 'node-w2', '-serial')} False" in result.output
    assert (result.changed, re.findall(r"heard on (\w+)", result.output)) == ({"w1", "w2"}, ["w1"])


def test_a_task_of_the_users_own_can_notify_the_handler(lab, converged):
    result = lab.play("""
        - hosts: kube_node
          gather_facts: false
          roles: [keelson.kube.etcd_certs]
          tasks:
            - {debug: {msg: renewed}, changed_when: inventory_hostname == 'w2', notify: Set etcd_secret_changed}
          post_tasks:
            - debug: {msg: "{{ inventory_hostname }} has {{ etcd_secret_changed }}"}
        """)
    assert sorted(re.findall(r"(w\d) has (\w+)", result.output)) == [("w1", "False"), ("w2", "True")]


def test_a_host_that_the_role_leaves_out_gets_no_facts(lab, converged):
    lab["w1"].run(f"rm {DIR}/node-w1.pem")
    result = lab.play("""
        - hosts: kube_node
          gather_facts: false
          tasks:
            - {include_role: {name: keelson.kube.etcd_certs}, when: inventory_hostname == 'w1'}
            - debug: {msg: "{{ inventory_hostname }} has {{ etcd_secret_changed | default('none') }}"}
        """)
    assert sorted(re.findall(r"(w\d) has (\w+)", result.output)) == [("w1", "True"), ("w2", "none")]


def test_a_worker_leaves_and_joins_under_limit(lab, converged):
    smaller = lab.inventory().without("w2")
    assert "node-w2" in "".join(lab.play(CONVERGE, inventory=smaller).warnings)
    assert snapshot(lab) == converged
    lab.play(CONVERGE, inventory=smaller, variables={"etcd_certs_prune": "yes"})
    assert differing(converged, snapshot(lab)) == on(MEMBERS, pairs("node-w2"))
    lab["w2"].run(f"rm -r {DIR}")
    lab.play(CONVERGE, "--limit=w2")
    assert differing(converged, snapshot(lab)) == on([*MEMBERS, "w2"], pairs("node-w2"))
    assert_sound(lab)


def test_a_worker_that_does_not_talk_to_etcd_is_not_contacted(empty):
    before = empty["w1"].sessions()
    empty.play(CONVERGE, variables={**FAST, "kube_network_plugin": "calico"})
    assert empty["w1"].sessions() == before
    assert not [name for name in snapshot(empty) if "w1" in name]


def test_serial_installs_once_and_tells_every_host(empty):
    result = empty.play(
        """
        - hosts: kube_node:kube_control_plane:etcd
          serial: 2
          gather_facts: false
          roles: [keelson.kube.etcd_certs]
          handlers:
            - {name: theirs, listen: Set etcd_secret_changed, debug: {msg: "heard on {{ inventory_hostname }}"}}
          post_tasks: [{assert: {that: etcd_secret_changed}}]
        """,
        variables=FAST,
    )
    assert result.changed == {host.name for host in empty.hosts}
    assert sorted(re.findall(r"heard on (\w+)", result.output)) == sorted(result.changed)
    assert_sound(empty)


def test_a_members_own_address_reaches_its_certificate_and_keeps_its_key(lab, converged):
    inventory = lab.inventory()
    inventory.host_vars["e2"] = {"etcd_access_address": "etcd-two.example.org"}
    result = lab.play(CONVERGE, "--diff", inventory=inventory)
    assert differing(converged, snapshot(lab)) == on(MEMBERS, {"member-e2.pem"})
    assert "name missing (etcd-two.example.org)" in result.output
    assert "+name: etcd-two.example.org" in result.output


def test_owner_and_mode_are_repaired_and_then_followed(lab, converged):
    def attributes(file):
        return lab["w1"].run(f"stat -c '%U:%G %a' {DIR}/{file}").stdout.strip()

    chosen = {"etcd_owner": "deploy", "etcd_cert_group": "adm", "etcd_cert_dir_mode": 0o750, "etcd_certs_mode": "0440"}
    lab.play(CONVERGE, variables=chosen)
    assert snapshot(lab) == converged
    assert (attributes("."), attributes("node-w1-key.pem")) == ("deploy:adm 750", "deploy:adm 440")
    lab["w1"].run(f"rm {DIR}/node-w1-key.pem")
    assert lab.play(CONVERGE).changed == {"w1"}
    assert (attributes("ca.pem"), attributes("node-w1-key.pem")) == ("deploy:adm 440", "deploy:adm 640")


def test_a_kubespray_cluster_is_adopted_as_it_is(empty):
    addresses = ",".join(f"DNS:{host.name},IP:{host.address}" for host in empty.group("etcd"))
    service = "DNS:etcd,DNS:etcd.kube-system,DNS:etcd.kube-system.svc,DNS:etcd.kube-system.svc.cluster.local"
    archive = empty["e1"].run(f"""
        cd "$(mktemp -d)"
        echo "extendedKeyUsage=clientAuth,serverAuth
        subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1,{service},{addresses}" >../leaf.conf
        openssl genrsa -traditional -out ca-key.pem 2048
        openssl req -x509 -new -key ca-key.pem -days 36500 -subj /CN=etcd-ca -out ca.pem
        for pair in member-e1 member-e2 member-e3 admin-e1 admin-e2 admin-e3 node-e1 node-cp2 node-w1 node-w2; do
          openssl genrsa $([ $pair = node-w1 ] || echo -traditional) -out $pair-key.pem 2048
          openssl req -new -key $pair-key.pem -subj /CN=etcd-$pair |
            openssl x509 -req -CA ca.pem -CAkey ca-key.pem -days 36500 -extfile ../leaf.conf -out $pair.pem
        done
        tar c *.pem | base64""")
    for host in empty.hosts:
        files = "" if host.name in MEMBERS else f"ca.pem node-{host.name}.pem node-{host.name}-key.pem"
        host.run(f"mkdir -p {DIR}; cd {DIR}; base64 -d | tar x {files}; chmod -R 700 .", stdin=archive.stdout)
    empty["cp2"].run(f"for end in .pem -key.pem; do ln -s {DIR}/node-cp2$end {DIR}/node-e1$end; done")
    before = snapshot(empty)
    result = empty.play(CONVERGE, variables={"certificates_key_size": 2048, "certificates_duration": 36500})
    assert (result.changed, result.warnings, snapshot(empty)) == (set(), [], before)


def test_a_companys_intermediate_is_used_without_its_root(empty):
    paths = make_company_ca(empty["e3"])
    empty.play(CONVERGE, variables={**FAST, **{f"etcd_certs_ca_{name}": path for name, path in paths.items()}})
    assert empty["w1"].read(f"{DIR}/ca.pem") == empty["e3"].read("/root/ca/issuing.pem")
    empty["e3"].run(f"openssl verify -x509_strict -CAfile /root/ca/chain.pem {DIR}/member-e1.pem")
    assert x509(empty["w1"], "node-w1", "-enddate") == x509(empty["w1"], "ca", "-enddate")


@pytest.mark.parametrize("key_type", ["rsa", "ecdsa"])
def test_a_live_etcd_serves_through_a_renewal(empty, etcd, key_type):
    def served(host):
        return host.run(f"openssl s_client -connect {host.address}:2379 2>&- | openssl x509 -noout -serial").stdout

    empty.play(CONVERGE, variables={"etcd_certs_key_type": key_type, "etcd_certs_days": 10})
    etcd.start()
    before, old_serial = snapshot(empty), served(empty["e2"])
    renewal = empty.start(CONVERGE)
    writes = 0
    while renewal.process.poll() is None:
        etcd.ctl("put", f"key{writes}", "value", on=etcd.members[writes % 3])
        writes += 1
    renewal.wait()
    assert writes > 0
    assert not [name for name in differing(before, snapshot(empty)) if name.endswith("-key.pem")]
    assert old_serial != served(empty["e2"]) == x509(empty["e2"], "member-e2", "-serial") + "\n"
    assert all(map(etcd.healthy, etcd.members))


def test_the_report_changes_nothing_and_fails_on_what_is_due(lab, converged):
    lab.play(CONVERGE, "--limit=w1", variables={"etcd_certs_force": True, "etcd_certs_days": 20})
    assert differing(converged, snapshot(lab)) == on([*MEMBERS, "w1"], pairs("node-w1"))
    lab["e2"].run(f"cd {DIR}; cp admin-e1-key.pem admin-e3-key.pem; rm .keelson-seal")
    before = snapshot(lab)
    result = lab.play("keelson.kube.etcd_certs_report", check=False)
    rows = [row.split() for row in re.findall(r'^ +"(\S+\.pem .*)"', result.output, re.MULTILINE)]
    assert rows[0][:1] + rows[0][2:] == ["node-w1.pem", "19", "rsa", "2048", "expiring", "e1,e2,e3,w1"]
    assert ["key", "mismatch", "e2"] in [row[5:] for row in rows if row[0] == "admin-e3.pem"]
    assert (result.returncode, result.changed, snapshot(lab)) == (2, set(), before)
    assert not lab["e2"].exists(f"{DIR}/.keelson-seal")
    lab.play("keelson.kube.etcd_certs_report", variables={"etcd_certs_warn_days": "10"})
