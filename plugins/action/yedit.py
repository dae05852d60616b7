from __future__ import annotations

# Absolute, so that this file also loads through the action_plugins setting, as a bare "yedit".
from ansible_collections.keelson.kube.plugins.plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    module = "yedit"
