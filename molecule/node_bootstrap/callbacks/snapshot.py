"""Runs a command between every two tasks, when no task is at work on any host."""

import os
import subprocess
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "snapshot"

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        subprocess.run(["/bin/sh", "-ec", os.environ["BETWEEN_TASKS"]], check=True)
