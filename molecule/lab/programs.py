"""The real programs that hosts run, and container images assembled from them. Nothing is pulled."""

import fcntl
import functools
import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from .system import ROOT, TOOLS, LabError, run

BUILT = TOOLS / "lab"
# conda-forge's Kubernetes is position independent: it needs the loader, though no library.
LOADER = Path("/lib64/ld-linux-x86-64.so.2")
CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
SANDBOX_IMAGE = "lab.invalid/pause:1"
NGINX_IMAGE = "lab.invalid/nginx:1"
NGINX = Path("/usr/sbin/nginx")
# Debian builds this apart, and nginx's own image has it built in.
NGINX_STREAM = Path("/usr/lib/nginx/modules/ngx_stream_module.so")


def etcd() -> Path:
    """Debian's and conda-forge's etcd are 3.4, which kubeadm refuses."""
    return _build("etcd", "go.etcd.io/etcd/server/v3", module="etcd")


def older_etcd(version: str) -> Path:
    """etcd "3.4" or "3.5"."""
    if version == "3.5":
        return _build("etcd-3.5", "go.etcd.io/etcd/server/v3", module="etcd-3.5")
    run(ROOT / "tools/install", f"etcd-{version}")
    return TOOLS / f"etcd-{version}/bin/etcd"


def etcdutl() -> Path:
    """It restores snapshots, and came with etcd 3.5."""
    return _build("etcdutl", "go.etcd.io/etcd/etcdutl/v3", module="etcd")


def crictl() -> Path:
    """kubeadm needs it before 1.31, and neither Debian 12 nor conda-forge has it."""
    return _build("crictl", "sigs.k8s.io/cri-tools/cmd/crictl", module="crictl")


@functools.cache
def _build(name: str, package: str, module: str) -> Path:
    BUILT.mkdir(parents=True, exist_ok=True)
    build = ["build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", str(BUILT / name), package]
    run("flock", BUILT, "env", "CGO_ENABLED=0", "go", "-C", Path(__file__).parent / f"{module}-build", *build)
    return BUILT / name


@functools.cache
def kubernetes(version: str) -> Path:
    """Install a pinned Kubernetes, and return the folder of its programs."""
    run(ROOT / "tools/install", f"kubernetes-{version}")
    return TOOLS / f"kubernetes-{version}/bin"


def images(version: str, *, control_plane: bool) -> Path:
    """An OCI archive of what a host needs, under the names that kubeadm asks for."""
    programs = kubernetes(version)
    release = run(programs / "kubeadm", "version", "--output=short").stdout.strip()
    binaries = {name: programs / name for name in CONTROL_PLANE} | {"etcd": etcd()} if control_plane else {}
    if not NGINX_STREAM.exists():
        raise LabError("nginx is missing: run `tools/install system`")
    inputs = hashlib.sha256(repr([(path, path.stat().st_size) for path in (*binaries.values(), NGINX)]).encode())
    archive = BUILT / f"images-{release}-{inputs.hexdigest()[:8]}.tar"
    BUILT.mkdir(parents=True, exist_ok=True)
    with archive.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            names = run(programs / "kubeadm", "config", "images", "list", f"--kubernetes-version={release}")
            _write_archive(archive.with_suffix(".new"), [SANDBOX_IMAGE, *names.stdout.split()], binaries)
            archive.with_suffix(".new").rename(archive)
    return archive


def _write_archive(path: Path, names: list[str], binaries: dict[str, Path]) -> None:
    """An image with no binary of its own is the pause image: kubeadm wants it present, and nothing runs it."""
    pause = shutil.which("catatonit")
    if not pause:
        raise LabError("catatonit is missing: run `tools/install system`")
    with tarfile.open(path, "w") as archive:
        idle = _add_image(archive, Path(pause), "-P")
        manifests = [{**_add_nginx(archive), "annotations": {"io.containerd.image.name": NGINX_IMAGE}}]
        for name in names:
            binary = binaries.get(name.rpartition("/")[2].partition(":")[0])
            image = _add_image(archive, binary) if binary else idle
            manifests.append({**image, "annotations": {"io.containerd.image.name": name}})
        _add_file(archive, "oci-layout", _json(imageLayoutVersion="1.0.0"))
        _add_file(archive, "index.json", _json(schemaVersion=2, manifests=manifests))


def _add_nginx(archive: tarfile.TarFile) -> dict[str, object]:
    libraries = re.findall(r"=> /(\S+)", run("ldd", NGINX).stdout)
    others = {path: Path("/", path).read_bytes() for path in (*libraries, os.path.relpath(NGINX_STREAM, "/"))}
    others |= {"etc/passwd": b"nobody:x:65534:65534::/:\n", "etc/group": b"nogroup:x:65534:\n"}
    others |= {f"{folder}/.keep": b"" for folder in ("run", "var/lib/nginx", "var/log/nginx")}
    return _add_image(archive, NGINX, "-g", f"load_module {NGINX_STREAM}; daemon off;", others=others)


def _add_image(
    archive: tarfile.TarFile, binary: Path, *args: str, others: dict[str, bytes] | None = None
) -> dict[str, object]:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as files:
        _add_file(files, f"bin/{binary.name}", binary.read_bytes())
        _add_file(files, os.path.relpath(LOADER, "/"), LOADER.read_bytes())
        for name, data in (others or {}).items():
            _add_file(files, name, data)
    layer = _add_blob(archive, "layer.v1.tar", content.getvalue())
    settings = _json(
        architecture="amd64",
        os="linux",
        config={"Env": ["PATH=/bin"], "Entrypoint": [f"/bin/{binary.name}", *args]},
        rootfs={"type": "layers", "diff_ids": [layer["digest"]]},
    )
    config = _add_blob(archive, "config.v1+json", settings)
    return _add_blob(archive, "manifest.v1+json", _json(schemaVersion=2, config=config, layers=[layer]))


def _add_blob(archive: tarfile.TarFile, kind: str, data: bytes) -> dict[str, object]:
    digest = hashlib.sha256(data).hexdigest()
    _add_file(archive, f"blobs/sha256/{digest}", data)
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(data)}


def _add_file(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), 0o755
    archive.addfile(entry, io.BytesIO(data))


def _json(**fields: object) -> bytes:
    return json.dumps(fields).encode()
