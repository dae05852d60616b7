"""The module binaries on the controller: where they are, and how they are built.

Run as a script, it builds them. It imports nothing of Ansible, so any Python will do.
"""

from __future__ import annotations

import fcntl
import functools
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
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
    return FOLDER / f"keelson-linux-{architecture}"


def digests() -> dict[str, str]:
    """Return the SHA-256 for each architecture. An install from git has no binaries, and builds them here."""
    if not DIGESTS.exists():
        build(again=False)
    lines = [line.split() for line in DIGESTS.read_text().splitlines()]
    return {name.rsplit("-", 1)[1]: digest for digest, name in lines}


@functools.cache
def declarations() -> dict[str, Any]:
    """Return what the Go code declares for the plugins. "make docs" writes the file."""
    return dict(json.loads(Path(__file__).with_name("declarations.json").read_bytes()))


def pack(architecture: str) -> bytes:
    """Return a binary gzipped. Hosts file it under its digest, so it must still have that one."""
    content = path(architecture).read_bytes()
    if hashlib.sha256(content).hexdigest() != digests()[architecture]:
        raise BuildError(f"{path(architecture)} is not the binary that was built. Install keelson.kube again.")
    return gzip.compress(content, compresslevel=4)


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
                pending.write_text("".join(_compile(architecture) for architecture in ARCHITECTURES))
                pending.replace(DIGESTS)
        finally:
            os.close(lock)
    except OSError as error:
        raise BuildError(f"{missing} and they cannot be built there: {error}. {WAYS_OUT}") from error


def _compile(architecture: str) -> str:
    binary = path(architecture)
    compiled = subprocess.run(
        ["go", "build", *_FLAGS, "-o", binary, "./modules"],
        cwd=COLLECTION,
        env={**os.environ, "CGO_ENABLED": "0", "GOOS": "linux", "GOARCH": architecture},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if compiled.returncode != 0:
        raise BuildError(f"Go could not build keelson.kube's binaries:\n{compiled.stderr}{WAYS_OUT}")
    return f"{hashlib.sha256(binary.read_bytes()).hexdigest()}  {binary.name}\n"


if __name__ == "__main__":
    try:
        build(again=True)
    except BuildError as failure:
        sys.exit(str(failure))
