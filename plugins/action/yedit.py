from __future__ import annotations

import json
from typing import Any

# Absolute, so that this file also loads through the action_plugins setting, as a bare "yedit".
from ansible_collections.keelson.kube.plugins.plugin_utils.binary_action import BinaryAction


def with_typed_keys(value: Any) -> Any:
    """JSON would make a string of the key 80, so such a key gets the mark that modules/yedit/edits.go reads."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else "\ufdef" + json.dumps(key): with_typed_keys(item)
            for key, item in value.items()
        }
    return [with_typed_keys(item) for item in value] if isinstance(value, list) else value


class ActionModule(BinaryAction):
    module = "yedit"

    def carry(self, args: dict[str, Any]) -> dict[str, Any]:
        return dict(super().carry(with_typed_keys(args)))
