"""What the Go code declares for the plugins. "make docs" writes it to declarations.json."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any


@functools.cache
def load() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name("declarations.json").read_bytes()))
