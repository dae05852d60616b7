"""Runs the measurements and prints their ratios. A missed target is printed, and is no failure."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import data, kubespray, modules, playbooks, restarts, status, tasks
from .measure import own_cgroup

MEASUREMENTS = {
    measurement.__name__: measurement
    for measurement in (
        tasks.task,
        tasks.mitogen,
        tasks.first_task,
        playbooks.certs,
        playbooks.endpoints,
        playbooks.converged,
        status.status,
        modules.issue,
        modules.check,
        modules.edit,
        modules.yq,
        playbooks.growth,
        status.status_growth,
        playbooks.fleet,
        restarts.restarts,
        status.jobs,
        data.snapshot,
        data.data,
    )
}
PEERS = {measurement.__name__: measurement for measurement in (kubespray.kubespray_certs, kubespray.kubespray_join)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(MEASUREMENTS | PEERS)}")
    parser.add_argument("--kubespray", type=Path, help="a checkout, to measure as a peer")
    options = parser.parse_args()
    known = MEASUREMENTS | PEERS if options.kubespray else MEASUREMENTS
    if not set(options.only) <= set(known):
        parser.error(f"choose from: {', '.join(known)}")
    if os.geteuid() != 0:
        sys.exit("The benchmark uses the lab and cgroups, so it needs root.")
    with own_cgroup():
        for name in options.only or known:
            measurement = known[name]
            print(f"\n{name}: {measurement.__doc__}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                measurement(Path(folder) if name in MEASUREMENTS else options.kubespray.resolve())


main()
