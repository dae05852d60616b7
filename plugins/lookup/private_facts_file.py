from __future__ import annotations

DOCUMENTATION = """
name: private_facts_file
short_description: Private to the role keelson.kube.endpoint_facts
description: Names the file from which that role sets a host's variables. It is not for use outside the role.
options:
  _terms:
    description: The hosts' inventory names.
    required: true
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import spool


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None) -> list[str]:
        return [str(spool.path_of(("facts", str(host)))) for host in terms]
