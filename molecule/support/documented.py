"""What ansible-doc shows of a module."""

import runpy

from lab import ROOT


def examples_of(module: str) -> str:
    return str(runpy.run_path(str(ROOT / "plugins/modules" / f"{module}.py"))["EXAMPLES"])
