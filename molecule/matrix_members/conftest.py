import pytest

from lab import Etcd
from support.membership import BACKUPS, Members


@pytest.fixture
def found(lab):
    """Founds an etcd on the named hosts, after clearing every host of the last one."""

    def clear():
        for unit in ("etcd", "etcd-events"):
            Etcd(lab.group("etcd"), unit=unit).destroy()
        for host in lab.group("etcd"):
            host.run(f"rm -rf {BACKUPS} /etc/.keelson-* /run/keelson /var/lib/keelson")
            host.run("ln -sf /opt/tools/lab/etcd /usr/local/bin/etcd")

    def start(*founders, program=None, settings=None):
        clear()
        for host in lab.group("etcd") if program else []:
            host.run(f"ln -sf {program} /usr/local/bin/etcd")
        members = Members(lab, *founders, settings=settings)
        members.etcd.start()
        return members

    yield start
    clear()
