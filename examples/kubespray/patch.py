#!/usr/bin/env python3
"""Makes a kubespray tree use keelson.kube's roles for etcd's certificates, etcd's members and joins.

It finds kubespray's tasks by their names, and writes nothing unless it finds them all.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

ETCD = "roles/etcd/tasks/main.yml"
CONFIGURE = "roles/etcd/tasks/configure.yml"
SETUP = "roles/kubernetes/control-plane/tasks/kubeadm-setup.yml"
SECONDARY = "roles/kubernetes/control-plane/tasks/kubeadm-secondary.yml"
WORKERS = "roles/kubernetes/kubeadm/tasks/main.yml"
STACKED_CLIENTS = "roles/kubernetes/kubeadm/tasks/kubeadm_etcd_node.yml"

# include_role keeps our defaults out of kubespray's later tasks, and its condition holds for each host alone.
ISSUE_CERTIFICATES = """\
- name: Converge etcd's certificates with keelson.kube
  ansible.builtin.include_role:
    name: keelson.kube.etcd_certs
  when: cert_management == "script"
  tags: [etcd-secrets]

"""
# It runs for the whole play, so that the control-plane hosts in it get their new endpoints.
CONVERGE_MEMBERS = """\
- name: Converge etcd's members with keelson.kube
  ansible.builtin.include_role:
    name: keelson.kube.etcd_members
  when: etcd_cluster_setup and groups['etcd'] | intersect(ansible_play_batch) | length > 0

"""
JOIN_CONTROL_PLANE = """\
- name: Join the control-plane hosts with keelson.kube
  ansible.builtin.include_role:
    name: keelson.kube.kubeadm_join

"""
JOIN_WORKERS = """\
- name: Join the workers with keelson.kube
  ansible.builtin.include_role:
    name: keelson.kube.kubeadm_join
  when: inventory_hostname not in groups['kube_control_plane']

"""
JOIN_MEMBERS = (
    "Configure | Check if member is in etcd cluster",
    "Configure | Check if member is in etcd-events cluster",
    "Configure | Join member(s) to etcd cluster one at a time",
    "Configure | Join member(s) to etcd-events cluster one at a time",
)
CREATE_TOKEN = "Create kubeadm token for joining nodes with 24h expiration (default)"
WORKER_CREDENTIALS = (
    "Check if kubelet.conf exists",
    "Check if kubeadm CA cert is accessible",
    "Fetch CA certificate from control plane node",
    CREATE_TOKEN,
    "Set kubeadm_token to generated token",
    "Get kubeconfig for join discovery process",
    "Check if discovery kubeconfig exists",
    "Copy discovery kubeconfig",
)


class MisfitError(Exception):
    """The tree is not one that this patch knows."""


class TaskFile:
    """The text of one list of tasks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Opened for writing too, so that a read-only file stops the patch before it has written any.
        with path.open("r+", encoding="utf-8-sig") as file:
            self.text = file.read()

    def task(self, name: str) -> str:
        """A task's lines, from its name to the next task and the comments above that one."""
        found = re.findall(rf"^- name: {re.escape(name)}\n(?:(?:#.*\n)*(?: .*\n|\n))*", self.text, re.MULTILINE)
        if len(found) != 1:
            raise MisfitError(f"{self.path} has {len(found)} tasks named {name!r}, and the patch needs one")
        return found[0]

    def replace(self, name: str, tasks: str) -> None:
        self.text = self.text.replace(self.task(name), tasks)

    def cut(self, *names: str) -> str:
        tasks = "".join(map(self.task, names))
        for name in names:
            self.replace(name, "")
        return tasks

    def prepend(self, tasks: str) -> None:
        self.text = "---\n" + tasks + self.text.removeprefix("---\n")


def patched(tree: Path) -> list[TaskFile]:
    """The files to write. There are none when the tree has the patch already."""
    etcd, setup, workers, clients = (TaskFile(tree / name) for name in (ETCD, SETUP, WORKERS, STACKED_CLIENTS))
    if ISSUE_CERTIFICATES in etcd.text and JOIN_CONTROL_PLANE in setup.text and JOIN_WORKERS in workers.text:
        return []

    etcd.cut("Check etcd certs")
    etcd.replace("Generate etcd certs", ISSUE_CERTIFICATES)

    configure = TaskFile(tree / CONFIGURE)
    configure.cut(*JOIN_MEMBERS)
    etcd.replace("Configure etcd", etcd.task("Configure etcd") + CONVERGE_MEMBERS)

    setup.cut(CREATE_TOKEN, "Set kubeadm_token")
    setup.replace("Kubeadm | Join other control plane nodes", JOIN_CONTROL_PLANE)

    workers.cut("Create kubeadm client config")
    workers.replace("Join to cluster if needed", JOIN_WORKERS)

    # With stacked etcd, kubespray fetches a worker's etcd certificates through kubeadm. That still needs its token
    # and its upload, so those tasks move to the one place that uses them.
    upload = TaskFile(tree / SECONDARY).task("Obtain kubeadm certificate key for joining control planes nodes")
    clients.prepend(workers.cut(*WORKER_CREDENTIALS) + upload)
    return [etcd, configure, setup, workers, clients]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a checkout of kubespray, which is changed in place")
    try:
        files = patched(parser.parse_args().tree)
    except (MisfitError, OSError, UnicodeDecodeError) as error:
        sys.exit(f"{error}.\nNothing was changed. Name a clean checkout of kubespray: the patch fits 46dbdd39.")
    for file in files:
        file.path.write_text(file.text, encoding="utf-8")
        print(f"Patched {file.path}")
    if not files:
        print("The tree has the patch already.")


if __name__ == "__main__":
    main()
