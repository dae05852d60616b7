from __future__ import annotations

from ..plugin_utils.action import BinaryAction


class ActionModule(BinaryAction):
    module = "kubeadm_join"
