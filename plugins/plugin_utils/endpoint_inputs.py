"""What the endpoint rules need to know of a host, kept apart from what those rules gave earlier."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Mapping, Sequence

from . import binaries, spool
from .ansible_internals import Data, untrusted
from .binary_action import plain
from .host_variables import HostVariables, Inventory, UndefinedInput, names_in

TEMPLATE = re.compile(r"\{[{%#]")
BALANCER_KEYS = ("address", "port")


def read(inventory: Inventory, host: str) -> Data:
    """Return what the Go type endpoints.Inputs holds. The task's target is asked for facts that its variables need."""
    is_connected = host == inventory.action.target and inventory.action.may_ask_target
    can_gather = is_connected and spool.get("network facts", host) is None
    try:
        variables = _before_our_facts(inventory, host)
        if not (can_gather and _mention_ungathered_facts(variables)):
            return _inputs(inventory, host, variables)
    except UndefinedInput:
        if not can_gather:
            raise
    # Many inventories take an address from a fact, as in ip: "{{ ansible_facts.eth1.ipv4.address }}".
    gathered = inventory.action.run_module("ansible.legacy.setup", {"gather_subset": ["!all", "!min", "network"]})
    spool.put("network facts", host, value=plain(gathered.get("ansible_facts", {})))
    return _inputs(inventory, host, _before_our_facts(inventory, host))


def read_without_asking(inventory: Inventory, hosts: Sequence[str]) -> Data:
    """Return the same for each of the hosts, but for one whose variables need facts that nobody has gathered."""
    found = {}
    for host in hosts:
        variables = _before_our_facts(inventory, host)
        if spool.get("network facts", host) is not None or not _mention_ungathered_facts(variables):
            found[host] = _inputs(inventory, host, variables)
    return found


def remember_route(inventory: Inventory, route: Data) -> None:
    """Keep the target's default route for the rest of the play, as gathered facts are kept."""
    spool.put("route", inventory.action.play_id(), inventory.action.target, value=route)


def publish(inventory: Inventory, facts_by_host: Data) -> None:
    """Write facts to files for include_vars, which unlike set_fact keeps integers on every Ansible."""
    for host, facts in facts_by_host.items():
        theirs = _included_by_the_user(inventory, host)
        ours = {name: value for name, value in facts.items() if name not in theirs}
        # A `when` may keep a host from including these, so what it was given earlier is remembered too.
        earlier = [one for one in spool.get("published", host) or [] if one != ours]
        spool.put("published", host, value=[*earlier, ours])
        texts = {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()}
        # include_vars trusts its file, so anything that looks like a template is marked as text.
        lines = [f"{name}: {'!unsafe' if TEMPLATE.search(text) else ''} {text}\n" for name, text in texts.items()]
        spool.write(spool.path_of(("facts", host)), "".join(lines))


def _included_by_the_user(inventory: Inventory, host: str) -> Data:
    published = spool.get("published", host) or []
    return {
        name: value
        for name, value in inventory.variables.included(host).items()
        if not any(name in ours and ours[name] == value for ours in published)
    }


def _before_our_facts(inventory: Inventory, host: str) -> HostVariables:
    """Facts outrank the inventory, so an old one of ours would hide a change there."""
    ours, gathered = binaries.declarations()["endpoint_facts"], untrusted(spool.get("network facts", host) or {})
    facts = {name: value for name, value in inventory.variables.facts(host).items() if name not in ours}
    view = inventory.variables.supposing(host, {**gathered, **facts}, _included_by_the_user(inventory, host))
    return inventory.host(host, view)


def _mention_ungathered_facts(variables: HostVariables) -> bool:
    """A missing fact does not always fail a template, since `| default()` hides it."""
    if "default_ipv4" in variables.raw.get("ansible_facts", {}):
        return False
    names = binaries.declarations()["endpoint_variables"] + binaries.declarations()["endpoint_facts"]
    texts = [variables.raw[name] for name in names if variables.is_set(name)]
    mentioned = {name for text in texts if isinstance(text, str) for name in names_in(text)}
    facts = {name for name in mentioned if name.startswith("ansible_") and not name.startswith("ansible_ssh_")}
    return any(name == "ansible_facts" or name not in variables.raw for name in facts)


def _inputs(inventory: Inventory, host: str, variables: HostVariables) -> Data:
    names = binaries.declarations()
    inputs = {name: variables.value(name) for name in names["endpoint_variables"] if name in variables.raw}
    if isinstance(balancer := inputs.get("loadbalancer_apiserver"), dict):
        inputs["loadbalancer_apiserver"] = _without_foreign_keys(balancer)
    return {
        "variables": inputs,
        "own": {name: variables.value(name) for name in names["endpoint_facts"] if variables.is_set(name)},
        "route": spool.get("route", inventory.action.play_id(), host) or _route_from_facts(variables),
    }


def _without_foreign_keys(balancer: Data) -> Data:
    """Inventories keep keys of their own there. One that resembles a missing key stays, for the binary to name."""
    missing = [key for key in BALANCER_KEYS if key not in balancer]
    return {
        key: value
        for key, value in balancer.items()
        if key in BALANCER_KEYS or difflib.get_close_matches(str(key).lower(), missing, cutoff=0.75)
    }


def _route_from_facts(variables: HostVariables) -> Data:
    route: Data = {}
    for family in ("ipv4", "ipv6"):
        default, source = variables.raw.get("ansible_facts", {}).get(f"default_{family}"), "default route, from facts"
        # Evaluating the injected copy of a fact would raise a deprecation warning.
        if variables.raw.get(f"ansible_default_{family}", default) != default:
            source = f"ansible_default_{family}"
            default = variables.value(source)
        if isinstance(default, Mapping) and default.get("address"):
            route = {"source": source, **route, family: plain(default["address"])}
    return route
