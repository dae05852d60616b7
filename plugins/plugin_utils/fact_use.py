"""Whether some variables could have other values once the endpoint facts are set. In doubt, they could."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from ansible.errors import AnsibleError

from . import binaries
from .binary_action import plain
from .endpoint_inputs import TEMPLATE
from .host_variables import HostVariables

_FACTS = {*binaries.declarations()["endpoint_facts"], "endpoint_facts_cluster"}
# Through these a template can read a variable without naming it.
_INDIRECT = {"hostvars", "vars", "lookup", "query", "q"}


def may_use_facts(variables: HostVariables, names: Sequence[str]) -> bool:
    """A name that is a fact does not count, nor a fact in our own default for it. The Go code supplies those."""
    try:
        unread: set[str] = set()
        for name in set(names) - _FACTS:
            words = _words_in(variables.raw.get(name))
            unread |= words - _FACTS if variables.is_our_default(name) else words
        read: set[str] = set()
        while unread and not unread & (_FACTS | _INDIRECT):
            read |= unread
            unread = {word for name in unread for word in _words_in(variables.raw.get(name))} - read
    except AnsibleError:  # a vaulted value that cannot be opened, which the host's own task reports if it is needed
        return True
    return bool(unread)


def _words_in(value: Any) -> set[str]:
    """Return every word of a value that holds a template, which is more than the variables that it reads."""
    text = json.dumps(plain(value))
    return set(re.findall(r"\w+", re.sub(r"\\.", " ", text))) if TEMPLATE.search(text) else set()
