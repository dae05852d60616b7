"""The examples that ansible-doc shows for kubeadm_join, on hosts that have joined."""

import json

import yaml

from lab.kubernetes import CERTS
from support.documented import examples_of


def test_the_documented_examples_run(lab):
    cp1 = lab["cp1"]
    text = examples_of("kubeadm_join").replace("10.0.0.11", cp1.address).replace("10.0.0.12", lab["cp2"].address)
    hosts_and_tasks = zip(("w1", "cp2"), yaml.safe_load(text), strict=True)
    plays = [{"hosts": host, "gather_facts": False, "tasks": [task]} for host, task in hosts_and_tasks]
    digest = cp1.run(f"openssl x509 -in {CERTS}/ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum")
    variables = {
        "join_token": cp1.run("kubeadm token create --ttl 2m").stdout.strip(),
        "ca_hash": f"sha256:{digest.stdout[:64]}",
        "certificate_key": cp1.run("kubeadm certs certificate-key").stdout.strip(),
        "ip": lab["cp2"].address,
    }
    result = lab.play(json.dumps(plays) + "\n", "-v", variables=variables)
    assert (set(result.recap), result.changed) == ({"w1", "cp2"}, set())
    assert result.output.count('"state": "joined"') == 2
