import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleActionFail
from ansible.template import Templar, trust_as_template
from ansible_collections.keelson.kube.plugins.plugin_utils.ansible_internals import Variables
from ansible_collections.keelson.kube.plugins.plugin_utils.fact_use import may_use_facts
from ansible_collections.keelson.kube.plugins.plugin_utils.host_variables import Defaults, HostVariables

OURS = {"our_dir": trust_as_template("{{ their_dir | default('/etc') }}")}
THEIRS = {"their_default": trust_as_template("{{ undefined_on_purpose }}")}
DEFAULTS = Defaults([OURS, THEIRS], {})


def host_with(**inventory):
    action = SimpleNamespace(template=lambda value, variables: Templar(variables=variables).template(value))
    raw = {**OURS, **THEIRS, **{name: trust_as_template(text) for name, text in inventory.items()}}
    return HostVariables(action, "w1", raw, DEFAULTS)


def test_a_roles_default_has_a_value_and_is_not_set():
    found = host_with(their_dir="/srv").read(["our_dir", "their_default", "absent"], ["our_dir", "their_dir"])
    values = {"our_dir": "/srv", "their_default": None, "absent": None}
    assert found == {**values, "our_dir is set": False, "their_dir is set": True}


def test_a_default_follows_each_hosts_own_variables():
    hosts = [host_with(their_dir="{{ base }}/ssl", base=base) for base in ("/a", "/b")] + [host_with()]
    assert [host.value("our_dir") for host in hosts] == ["/a/ssl", "/b/ssl", "/etc"]


def test_a_mistake_is_not_hidden_by_the_default_that_inherits_it():
    with pytest.raises(AnsibleActionFail, match="w1: their_dir cannot be evaluated"):
        host_with(their_dir="{{ typo }}").value("our_dir")
    assert host_with(their_dir="{{ typo }}", our_dir="/mine").value("our_dir") == "/mine"


@pytest.mark.parametrize(
    ("inventory", "uses"),
    [
        ({}, False),
        ({"their_dir": "/main_ip"}, False),
        ({"their_dir": "{{ a }}", "a": "{{ their_dir }}", "unread": "{{ main_ip }}"}, False),
        ({"their_dir": "{{ a | default('') }}", "a": "{{\tmain_ip }}"}, True),
        ({"their_dir": "{% if endpoint_facts_cluster %}x{% endif %}"}, True),
        ({"our_dir": "{{ hostvars.w1[name] }}"}, True),
        ({"our_dir": "{{ lookup('template', 'dir.j2') }}"}, True),
    ],
)
def test_a_fact_is_found_behind_any_number_of_variables(inventory, uses):
    assert may_use_facts(host_with(**inventory), ["our_dir", "kube_apiserver_endpoint"]) is uses


def test_a_fact_is_found_inside_a_mapping():
    host = HostVariables(None, "w1", {"node_labels": {"é": ["{{ main_ip }}"]}}, DEFAULTS)
    assert may_use_facts(host, ["node_labels"])


def test_a_view_leaves_ansibles_own_state_alone(load_inventory):
    manager = load_inventory("w ip=inventory\n")
    manager.set_host_variable("w", "ip", "included")
    variables = Variables(manager)
    assert variables.supposing("w", {}, {}).of("w", [])["ip"] == "inventory"
    assert variables.of("w", [])["ip"] == "included"


def test_an_ansible_that_lacks_a_private_part_gives_one_clear_message():
    with pytest.raises(AnsibleActionFail, match=r"lacks a part that keelson.kube needs .*_fact_cache"):
        Variables(SimpleNamespace()).facts("w")


def test_only_one_file_uses_ansibles_private_parts():
    private = re.compile(r"\._(task|templar|connection|loader|play|execute_module|low_level\w+|\w+_cache|display)\b")
    plugins = Path(__file__).parents[2] / "plugins"
    assert {path.name for path in plugins.rglob("*.py") if private.search(path.read_text())} == {"ansible_internals.py"}
