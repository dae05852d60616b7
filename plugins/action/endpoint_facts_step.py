"""The steps of the endpoint_facts role. Not for use outside it."""

from __future__ import annotations

import yaml
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.yaml import SafeDumper

from ..plugin_utils import spool
from ..plugin_utils.action import Data
from .endpoint_facts import ActionModule as EndpointFacts


class _UnsafeDumper(SafeDumper):
    """include_vars trusts its file, so anything that looks like a template is marked as text."""

    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("!unsafe", text, style='"') if "{" in text else self.represent_str(text)


_UnsafeDumper.add_representer(str, _UnsafeDumper.represent_text)


class ActionModule(EndpointFacts):
    def perform(self, args: Data) -> Data:
        return {"share": self._share, "facts": self._facts, "table": self._table}[args.pop("step")](args)

    def shared_inputs(self, host: str) -> Data:
        return spool.get("endpoint inputs", host) or self.endpoint_inputs(host)

    def _share(self, _args: Data) -> Data:
        """Read one member's or control-plane host's inputs for everyone. Only those who need it fail."""
        hosts: Data = {self.target: None}
        try:
            hosts[self.target] = self.endpoint_inputs(self.target)
            problem = self.compute({"step": "address", "host": self.target}, hosts).get("msg")
        except AnsibleConnectionFailure as error:
            problem = f"{self.target} could not be asked for its address: {error.message}"
        spool.put("endpoint inputs", self.target, value=hosts[self.target])
        return {"changed": False, "warnings": [problem] if problem else []}

    def _facts(self, args: Data) -> Data:
        result = super().perform({**args, "rules": self.evaluate(self.host, self.task_vars, "endpoint_facts_rules")})
        if result.get("failed"):
            return result
        # They become variables through include_vars: unlike set_fact, it keeps integers on every Ansible.
        facts = result.pop("ansible_facts")
        self.remember_published(facts)
        spool.put("explanation", self.host, value=result.pop("explanation"))
        text = yaml.dump(facts, Dumper=_UnsafeDumper)
        return {**result, "file": str(spool.put_file("facts", self.host, text=text))}

    def _table(self, _args: Data) -> Data:
        hosts = self.task_vars["ansible_play_batch"]
        explained = [{"host": str(host), "explanation": spool.get("explanation", host)} for host in hosts]
        return self.call_on_controller({"step": "table", "explained": explained})
