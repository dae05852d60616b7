from __future__ import annotations

from ansible_collections.keelson.kube.plugins.plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    module = "etcd_snapshot"
