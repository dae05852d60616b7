"""The example AWX project from the tarball. The templates that need a cluster run in the scenarios that have one."""

import json

import pytest
import yaml

from lab import ROOT
from support.awx import TEMPLATES, Awx, questions
from support.certs import DIR, snapshot

ENTRY_POINTS = {
    "issue.yml": ("etcd_certs", "main"),
    "members.yml": ("etcd_members", "main"),
    "snapshot.yml": ("etcd_snapshot", "main"),
    "restore.yml": ("etcd_restore", "main"),
    "report.yml": ("etcd_certs", "report"),
    "status.yml": ("cluster_status", "main"),
    "renew_control_plane.yml": ("kubeadm_certs", "main"),
    "rotate.yml": ("etcd_certs", "rotate"),
    "join.yml": ("kubeadm_join", "main"),
    "endpoints.yml": ("kubeadm_endpoints", "main"),
    "leave.yml": ("kubeadm_leave", "main"),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_survey_asks_only_what_its_role_takes(name):
    job = TEMPLATES[name]
    role, entry_point = ENTRY_POINTS[job["playbook"]]
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    for question in questions(job):
        option = specs["argument_specs"][entry_point]["options"][question["variable"]]
        assert (question["type"] == "integer") == (option["type"] == "int")
        assert set(question.get("choices", [])) <= set(option.get("choices", ["true", "false"]))
    assert json.loads(job["extra_vars"])["etcd_certs_prune"] is False


def test_jobs_under_ansible_runner(lab, blank, installed, tmp_path):
    launch = Awx(blank, tmp_path, collections=installed).launch
    first, renew = "etcd certificates, first install", "etcd certificates, renew and repair"
    assert launch(renew)[0] == "failed"
    status, predicted = launch(first, "--check")
    assert (status, snapshot(lab)) == ("successful", {})
    status, artifacts = launch(first, etcd_certs_days="90")
    summary = artifacts["etcd_certs"]
    assert (status, summary["issued"], summary["changed_hosts"]) == ("successful", 4, ["h1", "h2"])
    assert predicted["etcd_certs"]["issued"] == 4
    keys = [path.read_text() for path in lab["h1"].path(DIR).glob("*-key.pem")]

    assert launch(renew)[1]["etcd_certs"]["changed_hosts"] == []
    assert launch(renew, "--limit h2", etcd_certs_force="true")[1]["etcd_certs"]["issued"] == 1
    status, artifacts = launch("etcd certificates, report", etcd_certs_warn_days="100")
    assert (status, artifacts["etcd_certs_report"]["due"]) == ("failed", 3)  # the forced one lasts longer
    assert artifacts["etcd_certs_report"]["soonest_expiry"] == summary["soonest_expiry"]

    recorded = "".join(path.read_text() for path in (tmp_path / "artifacts").rglob("*") if path.is_file())
    assert "node-h2-key.pem" in recorded
    assert len(keys) == 5
    for text in ["PRIVATE KEY", "LS0tLS1CRUdJTi", *(key.splitlines()[12] for key in keys)]:
        assert text not in recorded
