"""Fixtures that every scenario shares."""

from collections.abc import Iterator

import pytest

from lab import Etcd, Lab


def pytest_addoption(parser: pytest.Parser) -> None:
    for option in ("--connection", "--ansible-inventory"):
        parser.addoption(option, help="passed by Molecule, and unused")


@pytest.fixture(scope="module")
def lab(request: pytest.FixtureRequest) -> Lab:
    """The running lab of the scenario that the test file is in."""
    return Lab(request.path.parent.name)


@pytest.fixture
def blank(lab: Lab) -> Lab:
    """The lab, with every host wiped."""
    lab.wipe()
    return lab


@pytest.fixture
def etcd(lab: Lab) -> Iterator[Etcd]:
    """An etcd on the `etcd` group, for the test to start. It is stopped and emptied afterwards."""
    cluster = Etcd(lab.group("etcd"))
    yield cluster
    cluster.destroy()


@pytest.fixture
def etcd_events(lab: Lab) -> Iterator[Etcd]:
    """The same, for kubespray's second cluster."""
    cluster = Etcd(lab.group("etcd"), unit="etcd-events")
    yield cluster
    cluster.destroy()
