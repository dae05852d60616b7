"""A machine that cannot run full hosts says why, and still runs light ones."""

import platform

from lab import Platform, machine

LIGHT, FULL = Platform("light"), Platform("full", kubernetes="1.34")


def test_arm64(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert machine.obstacle([LIGHT]) == ""
    assert machine.obstacle([LIGHT, FULL]) == "hosts that run kubelet need amd64, and this machine is aarch64"


def test_cgroup_v2_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(machine, "MOUNTS", tmp_path)
    assert machine.obstacle([LIGHT]) == ""
    assert "need cgroup v1" in machine.obstacle([LIGHT, FULL])
