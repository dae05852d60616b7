"""The example AWX project, under ansible-runner, which is what AWX runs jobs with."""

import json
import shutil

import pytest
import yaml

from lab import ROOT, ssh
from support.certs import DIR, snapshot

PROJECT = ROOT / "examples/awx"
TEMPLATES = {job["name"]: job for job in yaml.safe_load((PROJECT / "job_templates.yml").read_text())["job_templates"]}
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


def questions(job):
    return job["related"]["survey_spec"]["spec"]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_survey_asks_only_what_its_role_takes(name):
    job = TEMPLATES[name]
    role, entry_point = ENTRY_POINTS[job["playbook"]]
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    for question in questions(job):
        option = specs["argument_specs"][entry_point]["options"][question["variable"]]
        assert (question["type"] == "integer") == (option["type"] == "int")
        assert set(question.get("choices", [])) <= set(option.get("choices", ["true", "false"]))
    assert json.loads(job["extra_vars"]) == {"etcd_certs_create_ca": "first install" in name, "etcd_certs_prune": False}


@pytest.fixture
def launch(blank, shell, installed, tmp_path):
    """Runs a job template with its survey answered in strings, and returns the status and the artifacts."""
    shutil.copytree(PROJECT, tmp_path / "project", ignore=shutil.ignore_patterns("collections"))
    (tmp_path / "env").mkdir()
    (tmp_path / "inventory").mkdir()
    (tmp_path / "inventory/hosts.yml").write_text(blank.inventory().render())
    environment = {**ssh.ansible_environment(blank.folder), "ANSIBLE_COLLECTIONS_PATH": str(installed)}
    (tmp_path / "env/envvars").write_text(json.dumps(environment))

    def run(name, options="", **answers):
        job = TEMPLATES[name]
        defaults = {question["variable"]: str(question["default"]) for question in questions(job)}
        (tmp_path / "env/extravars").write_text(json.dumps({**json.loads(job["extra_vars"]), **defaults, **answers}))
        (tmp_path / "env/cmdline").write_text(f"--become --diff -vvv {options}")
        ident = str(len(list(tmp_path.glob("artifacts/*"))))
        command = f"ansible-runner run . --playbook {job['playbook']} --ident {ident} || true"
        shell("sh", "-c", command, cwd=tmp_path, PATH="/usr/sbin:/usr/bin")
        events = [json.loads(path.read_text()) for path in tmp_path.glob(f"artifacts/{ident}/job_events/*.json")]
        [stats] = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        return (tmp_path / "artifacts" / ident / "status").read_text(), stats["artifact_data"]

    return run


def test_jobs_under_ansible_runner(lab, launch, tmp_path):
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
