from __future__ import annotations

from ..plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    module = "kubeadm_join"
