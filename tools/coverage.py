"""Runs the Go tests, prints the share of statements that they run in each package, and fails below the floors."""

from __future__ import annotations

import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROFILE = ROOT / ".tools/coverage.out"
TOTAL_FLOOR, PACKAGE_FLOOR = 85, 70


def count(profile: str) -> tuple[Counter[str], Counter[str]]:
    """Each package's statements, and those that ran. A profile lists a block once for each test binary."""
    blocks = [line.rsplit(" ", 2) for line in profile.splitlines()[1:]]
    reached = {place for place, _, runs in blocks if runs != "0"}
    statements: Counter[str] = Counter()
    covered: Counter[str] = Counter()
    for place, size in {place: int(size) for place, size, _ in blocks}.items():
        package = place.rpartition("/")[0]
        statements[package] += size
        covered[package] += size if place in reached else 0
    return statements, covered


def main() -> None:
    PROFILE.parent.mkdir(exist_ok=True)
    # With -coverpkg, the scripts' runs of the real main count for every package that they reach.
    command = ["go", "test", "-coverpkg=./internal/...,./modules/...", f"-coverprofile={PROFILE}", "./..."]
    tests = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if tests.returncode != 0:
        sys.exit(f"{tests.stdout}The Go tests failed.")
    statements, covered = count(PROFILE.read_text())
    rows = [(name, covered[name], total, PACKAGE_FLOOR) for name, total in sorted(statements.items()) if total]
    rows.append(("all", sum(covered.values()), sum(statements.values()), TOTAL_FLOOR))
    short = [name for name, ran, total, floor in rows if 100 * ran < floor * total]
    for name, ran, total, floor in rows:
        print(f"{name:45}{ran:6} of {total:5}{ran / total:8.1%}" + (f"  below {floor}%" if name in short else ""))
    if short:
        sys.exit(f"Too few statements are tested. See which with: go tool cover -html={PROFILE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
