"""The binary by itself, beside the least that each job needs and beside other tools."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from lab import ROOT

from .measure import Cost, command, judge, medians

KEELSON = ROOT / "bin/keelson"
PEERS = ROOT / ".tools/peers/bin/ansible-playbook"
YQ = ROOT / ".tools/yq/bin/yq"
SERVICES_IN_1_MB = 9400

OPENSSL_LOOP = """
PATH=$0:$PATH; mkdir ssl; cd ssl
openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=ca -keyout ca-key.pem -out ca.pem
for n in $(seq 100); do
  openssl genrsa -out $n-key.pem 2048
  openssl req -new -key $n-key.pem -subj /CN=$n -out $n.csr
  openssl x509 -req -in $n.csr -CA ca.pem -CAkey ca-key.pem -out $n.pem
done
"""
COMMUNITY_CRYPTO = """
- hosts: localhost
  gather_facts: false
  vars: {ansible_pipelining: true}
  tasks:
    - file: {path: ssl, state: directory}
    - community.crypto.openssl_privatekey: {path: ssl/ca-key.pem, size: 2048}
    - community.crypto.x509_certificate: {path: ssl/ca.pem, privatekey_path: ssl/ca-key.pem, provider: selfsigned}
    - community.crypto.openssl_privatekey: {path: "ssl/{{ item }}-key.pem", size: 2048}
      with_sequence: count=100
    - community.crypto.openssl_csr:
        {path: "ssl/{{ item }}.csr", privatekey_path: "ssl/{{ item }}-key.pem", common_name: "{{ item }}"}
      with_sequence: count=100
    - community.crypto.x509_certificate:
        {path: "ssl/{{ item }}.pem", csr_path: "ssl/{{ item }}.csr", provider: ownca,
         ownca_path: ssl/ca.pem, ownca_privatekey_path: ssl/ca-key.pem}
      with_sequence: count=100
"""


def _floor(folder: Path) -> Path:
    subprocess.run(["go", "build", "-o", folder / "floor", "./bench/floor"], cwd=ROOT, check=True)
    return folder / "floor"


def _certificates(count: int) -> list[str | Path]:
    return [KEELSON, "etcd_certs", "--dir=ssl", "--members=m", "--nodes=" + ",".join(map(str, range(count - 2)))]


def issue(folder: Path) -> None:
    """Issue a CA and 100 RSA certificates"""

    def afresh(*argv: str | Path) -> Callable[[], Cost]:
        def run() -> Cost:
            shutil.rmtree(folder / "ssl", ignore_errors=True)
            return command(*argv, cwd=folder)

        return run

    (folder / "crypto.yml").write_text(COMMUNITY_CRYPTO)
    ours, keys = medians(
        {"etcd_certs": afresh(*_certificates(100)), "Go's key generation alone": afresh(_floor(folder), "keys", "101")}
    )
    # Releases of OpenSSL differ threefold in making a key, so both the system's and a recent one are rivals.
    for bin_dir in (Path("/usr/bin"), PEERS.parent):
        version = " ".join(subprocess.check_output([bin_dir / "openssl", "version"], text=True).split()[:2])
        [loop] = medians({f"a loop of {version}": afresh("sh", "-ec", OPENSSL_LOOP, bin_dir)})
        judge(f"times less CPU than {version}", loop.cpu / ours.cpu, at_least=3)
    [crypto] = medians({"community.crypto": afresh(PEERS, "crypto.yml")}, rounds=1)
    judge("times less CPU than community.crypto", crypto.cpu / ours.cpu, at_least=20)
    judge("times the CPU of key generation alone", ours.cpu / keys.cpu)


def check(folder: Path) -> None:
    """Check 2,000 converged RSA certificates"""
    # Making 2,000 keys would take minutes. One key serves all: each pair is still read and checked by itself.
    command(*_certificates(3), cwd=folder)
    command("openssl", "req", "-x509", "-key=ssl/node-0-key.pem", "-subj=/CN=other", "-out=other.pem", cwd=folder)
    for number in range(1, 1998):
        shutil.copy(folder / "ssl/node-0-key.pem", folder / f"ssl/node-{number}-key.pem")
        shutil.copy(folder / "other.pem", folder / f"ssl/node-{number}.pem")
    command(*_certificates(2000), cwd=folder)
    floor = _floor(folder)
    ours, least = medians(
        {
            "etcd_certs": lambda: command(*_certificates(2000), cwd=folder),
            "parsing and verifying alone": lambda: command(floor, "verify", "ssl", cwd=folder),
        },
        rounds=5,
    )
    judge("times its time", ours.seconds / least.seconds, at_most=2)
    judge("MB", ours.megabytes, at_most=100)


def _services(count: int) -> str:
    entry = "service{0}:  # one of many\n  image: example/app:1.{0}\n  replicas: 1\n"
    entry += "  ports:\n    - {{name: http, port: 80}}\n"
    return "".join(entry.format(n) for n in range(count))


def edit(folder: Path) -> None:
    """Edit large YAML files, with the document left out of the result"""
    texts = {size: _services(size * SERVICES_IN_1_MB) for size in (1, 10)}

    def edits(size: int, count: int) -> Callable[[], Cost]:
        def run() -> Cost:
            (folder / "file.yml").write_text(texts[size])
            listed = [{"key": f"service{n * 90 + 45}.replicas", "value": 2} for n in range(count)]
            (folder / "args").write_text(json.dumps({"src": "file.yml", "edits": listed, "return_document": False}))
            return command(KEELSON, "yedit", "args", cwd=folder)

        return run

    floor = _floor(folder)
    one, hundred, large, parse = medians(
        {
            "1 edit to 1 MB": edits(1, 1),
            "100 edits to 1 MB": edits(1, 100),
            "1 edit to 10 MB": edits(10, 1),
            "a yaml.v3 parse of 10 MB": lambda: command(floor, "parse", "file.yml", cwd=folder),
        },
        rounds=5,
    )
    judge("100 edits, times the time of one", hundred.seconds / one.seconds, at_most=3)
    judge("10 MB, times the time of a parse", large.seconds / parse.seconds, at_most=3)
    judge("10 MB, times the memory of a parse", large.megabytes / parse.megabytes, at_most=3)
    growth = len(texts[10]) / len(texts[1])
    judge("from 1 MB to 10 MB, time for each byte", large.seconds / one.seconds / growth, at_most=1)
    judge("from 1 MB to 10 MB, memory for each byte", large.megabytes / one.megabytes / growth, at_most=1)


def yq(folder: Path) -> None:
    """One edit in place on the command line, beside yq"""

    def edits(text: str, *argv: str | Path) -> Callable[[], Cost]:
        def run() -> Cost:
            (folder / "file.yml").write_text(text)
            cost = command(*argv, cwd=folder)
            if "replicas: 2" not in (folder / "file.yml").read_text():
                raise RuntimeError(f"{argv[0]} made no edit")
            return cost

        return run

    rivals: dict[str, list[str | Path]] = {
        "yedit": [KEELSON, "yedit", "--src=file.yml", "--key=service5.replicas", "--value=2"],
        "yq": [YQ, "--inplace", ".service5.replicas = 2", "file.yml"],
    }
    for size, count, rounds in (("1 kB", 10, 51), ("1 MB", SERVICES_IN_1_MB, 5), ("10 MB", SERVICES_IN_1_MB * 10, 3)):
        text = _services(count)
        ours, theirs = medians({f"{name}, {size}": edits(text, *argv) for name, argv in rivals.items()}, rounds)
        judge(f"{size}, times the time of yq", ours.seconds / theirs.seconds, at_most=1)
        judge(f"{size}, times the CPU of yq", ours.cpu / theirs.cpu)
