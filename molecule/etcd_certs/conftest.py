import pytest

from support.certs import CONVERGE, DIR, snapshot


@pytest.fixture(scope="session")
def archives():
    return {}


@pytest.fixture
def empty(lab):
    """The lab with no certificate directory anywhere. The binary stays cached."""
    for host in lab.hosts:
        host.run("rm -rf /etc/ssl/etcd /root/ca")
    return lab


@pytest.fixture
def converged(empty, archives):
    """Puts one converged state on every host, and returns its snapshot."""
    if not archives:
        empty.play(CONVERGE)
        archives.update({host.name: host.run(f"tar cP {DIR} | base64").stdout for host in empty.hosts})
    for host in empty.hosts:
        host.run("base64 -d | tar xP", stdin=archives[host.name])
    return snapshot(empty)
