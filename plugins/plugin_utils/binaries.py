"""The module binaries on the controller: where they are, and how they are built.

The full binary, keelson-linux-ARCH, has every module. The small one, small-linux-ARCH, has those of modules/small.
Run as a script, it builds them. It imports nothing of Ansible, so any Python will do.
"""

from __future__ import annotations

import fcntl
import functools
import gzip
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

COLLECTION = Path(__file__).resolve().parents[2]
FOLDER = Path(__file__).resolve().parent / "bin"
# Written last, so it also marks a finished build. Reading it spares each task hashing 20 MB.
DIGESTS = FOLDER / "SHA256SUMS"
# Go's name for each architecture, and the names that `uname -m` has for it.
ARCHITECTURES = {"amd64": ("x86_64", "amd64"), "arm64": ("aarch64", "arm64")}

# Sending the binary is most of what a first run costs, so only the packages in hot loops are inlined: 13% fewer bytes.
_INLINED = ("runtime", "internal/...", "math/...", "bytes", "strings", "unicode/...", "crypto/internal/fips140/bigmod")
_INLINED_FOR_YAML = ("gopkg.in/...", "keelson/internal/yaml...")
_FLAGS = [
    *("-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-gcflags=all=-l"),
    *(f"-gcflags={packages}=" for packages in _INLINED + _INLINED_FOR_YAML),
]

WAYS_OUT = (
    "Install the tarball that `make dist` writes, or install from the branch that `make binaries-branch` "
    "prepares, or put Go 1.26 on the controller's PATH and run again as a user who can write to the collection."
)


class BuildError(Exception):
    """The binaries are damaged, or missing and cannot be built."""


def path(architecture: str) -> Path:
    """Return where the full binary is."""
    return FOLDER / f"keelson-linux-{architecture}"


def digests() -> dict[str, str]:
    """Return each SHA-256, by the file's name. An install from git has no binaries, and builds them here."""
    if not DIGESTS.exists():
        build(again=False)
    return {name: digest for digest, name in map(str.split, DIGESTS.read_text().splitlines())}


@functools.cache
def declarations() -> dict[str, Any]:
    """Return what the Go code declares for the plugins. "make docs" writes the file."""
    return dict(json.loads(Path(__file__).with_name("declarations.json").read_bytes()))


def pack(name: str) -> bytes:
    """Return what a host asks for: a binary's name, with .gz or .xz."""
    stem = name.rpartition(".")[0]
    stored = f"{stem}.xz" if stem.startswith("small-") else stem
    if stored not in digests() or name not in (f"{stem}.gz", stored):
        raise BuildError(f"The host asked for {name}, which is no binary of keelson.kube.")
    content = (FOLDER / stored).read_bytes()
    # Hosts file a binary under its digest, so it must still have that one.
    if hashlib.sha256(content).hexdigest() != digests()[stored]:
        raise BuildError(f"{FOLDER / stored} is not the binary that was built. Install keelson.kube again.")
    if name == stored:
        return content
    return gzip.compress(content if stored == stem else _lzma().decompress(content), compresslevel=4)


def as_gzip(name: str) -> str:
    """Return the name to send in place of an .xz: 30% more bytes, which unpack in a third of the time."""
    return name.replace(".xz", ".gz") if importlib.util.find_spec("_lzma") else name


def _lzma() -> ModuleType:
    """Few runs need it, and a Python that was compiled by hand may lack it."""
    try:
        return importlib.import_module("lzma")
    except ImportError:
        raise BuildError("This Python has no lzma: use another, or install the tarball, and xz on the hosts.") from None


def build(again: bool) -> None:
    missing = f"keelson.kube was installed without its binaries, in {COLLECTION},"
    if not shutil.which("go"):
        raise BuildError(f"{missing} and Go is not there to build them. {WAYS_OUT}")
    try:
        FOLDER.mkdir(exist_ok=True)
        lock = os.open(FOLDER, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if again or not DIGESTS.exists():  # else another fork built them while this one waited
                pending = FOLDER / "SHA256SUMS.tmp"
                pending.write_text("".join(map(_build_both, ARCHITECTURES)))
                pending.replace(DIGESTS)
        finally:
            os.close(lock)
    except OSError as error:
        raise BuildError(f"{missing} and they cannot be built there: {error}. {WAYS_OUT}") from error


def _build_both(architecture: str) -> str:
    """Return their lines of DIGESTS. The controller never runs the small binary, so that is kept only packed."""
    full, small = path(architecture), FOLDER / f"small-linux-{architecture}"
    packed = small.with_suffix(".xz")
    _compile("./modules", architecture, full)
    _compile("./modules/small/keelson", architecture, small)
    line = _line(small)
    if not (packed.exists() and DIGESTS.exists() and line + _line(packed) in DIGESTS.read_text()):  # packing is slow
        # BusyBox knows no other check, and none of the filters for programs.
        packed.write_bytes(_lzma().compress(small.read_bytes(), check=_lzma().CHECK_CRC32))
    small.unlink()
    return _line(full) + line + _line(packed)


def _line(file: Path) -> str:
    return f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"


def _compile(package: str, architecture: str, binary: Path) -> None:
    compiled = subprocess.run(
        ["go", "build", *_FLAGS, "-o", binary, package],
        cwd=COLLECTION,
        env={**os.environ, "CGO_ENABLED": "0", "GOOS": "linux", "GOARCH": architecture},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if compiled.returncode != 0:
        raise BuildError(f"Go could not build keelson.kube's binaries:\n{compiled.stderr}{WAYS_OUT}")


if __name__ == "__main__":
    try:
        build(again=True)
    except BuildError as failure:
        sys.exit(str(failure))
