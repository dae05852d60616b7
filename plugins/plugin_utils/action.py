"""What the remaining step plugins need. It goes with them."""

from __future__ import annotations

from . import binary_action
from .ansible_internals import Data
from .binary_action import is_omit, plain

__all__ = ["BinaryAction", "Data", "is_omit", "plain"]


class BinaryAction(binary_action.BinaryAction):
    def call(self, args: Data) -> Data:
        return self.call_on_host(self.module, args)
