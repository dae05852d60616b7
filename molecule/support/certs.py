"""Looking at certificate directories with OpenSSL, which shares no code with the product."""

import hashlib
import shlex

from lab import Host, Lab

DIR = "/etc/ssl/etcd/ssl"
CONVERGE = "keelson.kube.etcd_certs"
FAST = {"etcd_certs_key_type": "ecdsa"}


def snapshot(lab: Lab) -> dict[str, str]:
    """Each host's files, as "host/name", with a digest or a link's target. The sealing key is left out."""
    return {
        f"{host.name}/{path.name}": f"-> {path.readlink()}" if path.is_symlink() else _digest(path.read_bytes())
        for host in lab.hosts
        for path in host.path(DIR).glob("[!.]*")
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def differing(before: dict[str, str], after: dict[str, str]) -> set[str]:
    return {name for name in before | after if before.get(name) != after.get(name)}


def x509(host: Host, pair: str, *options: str) -> str:
    return host.run(f"openssl x509 -noout -in {DIR}/{pair}.pem {shlex.join(options)}").stdout.strip()


def assert_sound(lab: Lab, *, strict: bool = True) -> None:
    """Every host has the one CA, and each of its certificates verifies and matches its key."""
    assert len({digest for name, digest in snapshot(lab).items() if name.endswith("/ca.pem")}) == 1
    for host in lab.hosts:
        host.run(f"""
            cd {DIR}
            leaves=$(ls | grep -E '^(member|admin|node|client)-' | grep -v -- '-key.pem$')
            openssl verify {"-x509_strict" if strict else ""} -CAfile ca.pem $leaves
            for cert in $leaves; do
              [ "$(openssl x509 -pubkey -noout -in $cert)" = "$(openssl pkey -pubout -in ${{cert%.pem}}-key.pem)" ]
            done""")


def make_company_ca(host: Host) -> dict[str, str]:
    """Make a root and an intermediate in /root/ca, and return the paths of the chain and of the issuing key."""
    host.run("""
        mkdir -p /root/ca; cd /root/ca
        new="openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 400"
        usage="-addext keyUsage=critical,keyCertSign,cRLSign"
        $new $usage -subj /CN=company-root -keyout root-key.pem -out root.pem
        $new $usage -subj /CN=company-etcd -keyout issuing-key.pem -out issuing.pem -CA root.pem -CAkey root-key.pem
        cat root.pem issuing.pem >chain.pem""")
    return {"file": "/root/ca/chain.pem", "key_file": "/root/ca/issuing-key.pem"}
