"""Writes the collection's tarball. Unlike ansible-galaxy's, it has the same bytes whenever and wherever it is made."""

from __future__ import annotations

import argparse
import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = ("LICENSE", "README.md", "CHANGELOG.md", "docs", "examples/awx", "examples/kubespray", "examples/molecule")
SHIPPED_CODE = ("meta", "playbooks", "plugins", "roles", "tests/sanity")


def shipped_files() -> dict[str, bytes]:
    paths = [path for name in SHIPPED + SHIPPED_CODE for path in [ROOT / name, *(ROOT / name).rglob("*")]]
    return {
        str(path.relative_to(ROOT)): path.read_bytes()
        for path in paths
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(ROOT).parts)
    }


def linked_licences() -> bytes:
    """The licences of the Go code in the binaries, which ask to travel with it."""

    def go(*words: str) -> str:
        return subprocess.run(["go", *words], cwd=ROOT, check=True, capture_output=True, text=True).stdout.strip()

    template = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
    lines = {f"Go {go('env', 'GOROOT')}", *go("list", "-deps", "-f", template, "./modules").splitlines()}
    return b"".join(
        f"==== {name}\n\n".encode() + path.read_bytes() + b"\n"
        for name, folder in (line.split(" ", 1) for line in sorted(lines))
        for path in (Path(folder) / "LICENSE", Path(folder) / "NOTICE")
        if path.exists()
    )


def entry(name: str, content: bytes | None) -> dict[str, Any]:
    if content is None:
        return {"name": name, "ftype": "dir", "chksum_type": None, "chksum_sha256": None, "format": 1}
    digest = hashlib.sha256(content).hexdigest()
    return {"name": name, "ftype": "file", "chksum_type": "sha256", "chksum_sha256": digest, "format": 1}


def address(text: str) -> str:
    """A repository's URL, as Galaxy takes it. Empty means none."""
    if text and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", text):
        raise argparse.ArgumentTypeError("REPOSITORY must be an http or https URL, with no blank, user or password")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", type=address, default="", help="where the source is; Galaxy demands it")
    repository = parser.parse_args().repository
    info = yaml.safe_load((ROOT / "galaxy.yml").read_text())
    del info["build_ignore"]
    info["repository"] = repository or None
    unset = dict.fromkeys(("license_file", "documentation", "homepage", "issues"))
    files = {**shipped_files(), "THIRD_PARTY_LICENSES": linked_licences()}
    folders = {str(folder): None for name in files for folder in Path(name).parents}
    contents: dict[str, bytes | None] = dict(sorted({**folders, **files}.items()))
    listing = json.dumps({"files": [entry(*item) for item in contents.items()], "format": 1}, indent=1).encode()
    manifest = {
        "collection_info": {**unset, "dependencies": {}, **info},
        "file_manifest_file": entry("FILES.json", listing),
        "format": 1,
    }
    del contents["."]
    contents = {"MANIFEST.json": json.dumps(manifest, indent=1).encode(), "FILES.json": listing, **contents}

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.type, member.size = (tarfile.DIRTYPE, 0) if content is None else (tarfile.REGTYPE, len(content))
            member.mode = 0o755 if content is None or content.startswith(b"\x7fELF") else 0o644
            tar.addfile(member, io.BytesIO(content or b""))
    tarball = ROOT / "dist" / "{namespace}-{name}-{version}.tar.gz".format(**info)
    tarball.parent.mkdir(exist_ok=True)
    tarball.write_bytes(gzip.compress(archive.getvalue(), compresslevel=6, mtime=0))
    print(f"{tarball.relative_to(ROOT)}: {tarball.stat().st_size / 1e6:.1f} MB")
    if not repository:
        print("It installs as it is. For an upload to Galaxy, make it with REPOSITORY=URL.")


if __name__ == "__main__":
    main()
