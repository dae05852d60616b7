"""An etcd that is guarded more closely than kubespray's: by users, with no gateway, or through an intermediate CA."""

import pytest

from support.certs import CONVERGE, DIR
from support.expiring import status
from support.membership import BACKUPS, MEMBERS, SNAPSHOT, program

ELSEWHERE = "/root/chained"
ISSUE_THROUGH_AN_INTERMEDIATE = f"""
set -e; rm -rf {ELSEWHERE}; mkdir {ELSEWHERE}; cd {ELSEWHERE}
issue() {{
    name=$1; shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \\
        -keyout $name-key.pem -out $name.pem "$@"
}}
issue ca
issue middle -CA ca.pem -CAkey ca-key.pem
for leaf in member-e1 admin-e1; do
    issue $leaf -CA middle.pem -CAkey middle-key.pem -addext basicConstraints=CA:FALSE \\
        -addext subjectAltName=IP:127.0.0.1,IP:$ADDRESS -addext extendedKeyUsage=$USES
    cat middle.pem >>$leaf.pem
    USES=clientAuth
done
"""
NAME_THE_CLIENTS = """
set -e
for pair in admin-e1 node-w1; do
    openssl req -x509 -key $pair-key.pem -subj /CN=etcd-$pair -CA ca.pem -CAkey ca-key.pem -days 365 -out $pair.pem \\
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:etcd.kube-system.svc
done
"""


def words(text):
    return " ".join(text.split())


def judge(lab, members, **variables):
    """The status wants a control plane. Its findings about that are of no interest here."""
    inventory = members.inventory().without("w1")
    inventory.groups["kube_control_plane"] = ["e1"]
    return status(lab, inventory=inventory, variables=variables)


def give_root(members, *users):
    for user in users:
        members.etcd.ctl("user", "add", user, "--no-password")
        members.etcd.ctl("user", "grant-role", user, "root")


@pytest.mark.parametrize("version", ["3.4", "3.5", "3.6"])
def test_etcds_own_authentication_is_named_and_then_passed(lab, found, version):
    members = found("e1", program=program(version))
    members.etcd.ctl("role", "add", "root")
    give_root(members, "root", "etcd-admin-e1")
    members.etcd.ctl("auth", "enable")
    lab["e1"].run(f"mkdir -p {BACKUPS}")
    refusal = words(members.refusal(SNAPSHOT))
    assert "own authentication denies us" in refusal
    assert "etcd-member-e1" in refusal
    assert "start one" not in refusal

    give_root(members, "etcd-member-e1")
    members.snapshot()
    host, snapshot = members.snapshot(etcd_snapshot_keep=1)
    host.run(f"etcdutl snapshot status {snapshot}")
    assert judge(lab, members).report["etcd"]["etcd"]["healthy"] == 1


@pytest.mark.parametrize("version", ["3.4", "3.5", "3.6"])
def test_no_job_needs_the_gateway(lab, found, version):
    members = found("e1", program=program(version), settings={"ENABLE_GRPC_GATEWAY": "false"})
    members.snapshot()
    members.names.append("e2")
    members.play(MEMBERS)
    members.assert_match()
    assert judge(lab, members).report["etcd"]["etcd"]["healthy"] == 2


def test_a_client_port_that_serves_only_grpc_needs_no_setting(lab, found):
    members = found("e1", settings={"LISTEN_CLIENT_HTTP_URLS": "https://127.0.0.1:2381"})
    members.snapshot()
    assert judge(lab, members).report["etcd"]["etcd"]["healthy"] == 1


def test_renewed_clients_keep_the_name_that_etcd_asks_for(lab, found):
    host = lab["e1"]
    host.run(f"cd {DIR}\n{NAME_THE_CLIENTS}")
    lab.play(CONVERGE)
    members = found("e1", settings={"CLIENT_CERT_ALLOWED_HOSTNAME": "etcd.kube-system.svc"})
    before = lab["w1"].read(f"{DIR}/node-w1.pem")
    lab.play(CONVERGE, variables={"etcd_certs_force": True})
    assert lab["w1"].read(f"{DIR}/node-w1.pem") != before
    assert members.ctl("put", "still", "allowed")
    members.snapshot()

    dropping = {"etcd_certs_drop_names": ["etcd.kube-system.svc"], "etcd_certs_alt_names": []}
    assert "node-w1.pem loses these names" in words(lab.play(CONVERGE, variables=dropping).output)
    assert members.ctl("put", "no longer", "allowed") is None
    assert "may ask for a name that this lacks" in words(members.refusal(SNAPSHOT))
    lab.play(CONVERGE)


def restart_on_a_chain(members, uses):
    host = members.lab["e1"]
    host.run(f"ADDRESS={host.address} USES={uses}\n{ISSUE_THROUGH_AN_INTERMEDIATE}")
    members.etcd.certs = ELSEWHERE
    members.etcd.restart()


def test_a_certificate_is_sent_with_its_intermediate_ca(lab, found):
    members = found("e1")
    restart_on_a_chain(members, "serverAuth,clientAuth")
    members.snapshot()
    report = judge(lab, members, cert_management="none", etcd_cert_dir=ELSEWHERE).report
    assert report["etcd"]["etcd"]["healthy"] == 1


def test_a_server_certificate_that_is_not_valid_for_clients_is_named_or_passed_over(found):
    members = found("e1")
    restart_on_a_chain(members, "serverAuth")
    refusal = words(members.refusal(SNAPSHOT))
    assert "is not valid for clients" in refusal
    assert "start one" not in refusal

    pair = {"CLIENT_CERT_FILE": f"{ELSEWHERE}/admin-e1.pem", "CLIENT_KEY_FILE": f"{ELSEWHERE}/admin-e1-key.pem"}
    members.etcd.settings |= pair
    members.etcd.restart()
    members.snapshot()
