"""The lab's command line: `PYTHONPATH=molecule python -m lab --help`."""

import argparse
import os
import sys

from . import ROOT, Lab, LabError, founding, machine
from .inventory import read_scenario


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="lab")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("up", help="boot a scenario's hosts").add_argument("name")
    commands.add_parser("obstacle", help="print why a scenario cannot run here, if it cannot").add_argument("name")
    commands.add_parser("down", help="end the named labs, or all of this checkout's").add_argument("names", nargs="*")
    commands.add_parser("init", help="start etcd on the etcd group, if any; run kubeadm init").add_argument("name")
    commands.add_parser("respell", help="respell the manifests of the hosts with lab_flags").add_argument("name")
    enter = commands.add_parser("on", help="run a command, or a shell, on a host")
    enter.add_argument("name")
    enter.add_argument("host")
    enter.add_argument("argv", nargs=argparse.REMAINDER)
    return parser.parse_args()


def init(lab: Lab) -> None:
    etcd = founding.external_etcd(lab, lab.inventory())
    if etcd:
        etcd.start()
    founding.found(lab, lab.inventory(), etcd)


def main(args: argparse.Namespace) -> None:
    match args.command:
        case "up":
            Lab.up(args.name, *read_scenario(ROOT / "molecule" / args.name / "molecule.yml"))
        case "obstacle":
            platforms, _ = read_scenario(ROOT / "molecule" / args.name / "molecule.yml")
            print(machine.obstacle(platforms))
        case "down":
            for name in Lab.names():
                if name in args.names or not args.names:
                    Lab(name).down()
        case "init":
            init(Lab(args.name))
        case "respell":
            lab = Lab(args.name)
            print(*founding.respell(lab, lab.inventory()))
        case "on":
            command = Lab(args.name)[args.host].command(*args.argv or ["bash"])
            os.execv(command[0], command)


try:
    main(parse())
except LabError as error:
    sys.exit(f"lab: {error}")
