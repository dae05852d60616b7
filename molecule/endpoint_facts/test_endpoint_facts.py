"""Where addresses come from. The rules themselves are tested in internal/engine/endpoints."""

import json
import re

import pytest

PLAYBOOK = "keelson.kube.endpoint_facts"


@pytest.fixture
def facts(lab):
    """Runs tasks, by default the role, and returns the values of the names on w1."""

    def run(names, *args, tasks="[{import_role: {name: keelson.kube.endpoint_facts}}]", hosts="w1", **options):
        result = lab.play(
            f"""
            - hosts: {hosts}
              gather_facts: false
              tasks: {tasks}
              post_tasks:
                - debug: {{msg: "<{{{{ [{names}] | to_json }}}}>"}}
                  when: inventory_hostname == 'w1'
            """,
            *args,
            **options,
        )
        assert result.warnings == []
        return json.loads(json.loads(re.search(r'"<.*>"', result.output)[0])[1:-1])

    return run


def client_urls(lab):
    return [f"https://{host.address}:2379" for host in lab.group("etcd")]


def sessions(lab):
    return {host.name: host.sessions() for host in lab.hosts}


def test_a_cold_limit_asks_each_needed_host_once(lab, facts):
    before = sessions(lab)
    names = "main_ip, etcd_access_addresses_list, kube_apiserver_count, is_etcd_master"
    values = facts(names, "--limit=w1", hosts="all", env={"ANSIBLE_INJECT_FACT_VARS": "false"})
    assert values == [lab["w1"].address, client_urls(lab), 3, False]
    asked = {name: count - before[name] for name, count in sessions(lab).items()}
    assert asked == {"cp1": 1, "cp2": 1, "cp3": 1, "w1": 1, "w2": 0}


def test_serial_asks_no_host_twice_and_a_worker_that_is_down_stops_nobody(lab):
    before = sessions(lab)
    with lab["w1"].unreachable():
        result = lab.play(f"- {{hosts: all, serial: 3, gather_facts: false, roles: [{PLAYBOOK}]}}\n", check=False)
    assert (result.unreachable, result.failed) == ({"w1"}, set())
    assert [count - before[name] for name, count in sessions(lab).items()] == [1, 1, 1, 0, 1]


def test_the_inventory_comes_first_and_facts_second(lab):
    inventory = lab.inventory()
    inventory.host_vars = {"cp1": {"ip": "192.0.2.1"}, "cp2": {"ansible_default_ipv4": {"address": "192.0.2.2"}}}
    gather = "- {hosts: 'cp1:cp3', gather_facts: true, gather_subset: [network]}\n"
    result = lab.play(f"{gather}- import_playbook: {PLAYBOOK}\n", inventory=inventory)
    assert result.warnings == []
    assert re.findall(r'"(\w+) +main_ip +(\S+) +(.*)"', result.output)[:4] == [
        ("cp1", "192.0.2.1", "ip"),
        ("cp2", "192.0.2.2", "ansible_default_ipv4"),
        ("cp3", lab["cp3"].address, "default route, from facts"),
        ("w1", lab["w1"].address, "default route, asked"),
    ]


@pytest.mark.parametrize("ansible", ["/usr/bin/ansible-playbook", "ansible-playbook"])
def test_an_address_taken_from_a_fact_needs_no_gathering(lab, facts, ansible):
    inventory = lab.inventory()
    inventory.group_vars["all"] = {"ip": "{{ ansible_facts.eth0.ipv4.address }}", "etcd_certs_key_type": "ecdsa"}
    options = {"inventory": inventory, "executable": ansible}
    values = facts("main_ip, etcd_access_addresses_list", "--limit=w1", **options)
    assert values == [lab["w1"].address, client_urls(lab)]
    assert f"+name: {lab['cp3'].address}" in lab.play("keelson.kube.etcd_certs", "--check", "--diff", **options).output
    inventory.host_vars["w1"] = {"ip": "{{ ansible_facts.eth9.ipv4.address }}"}
    assert "w1: ip cannot be evaluated" in lab.play(PLAYBOOK, "--limit=w1", check=False, **options).output


@pytest.mark.parametrize("ansible", ["/usr/bin/ansible-playbook", "ansible-playbook"])
def test_templates_mean_what_they_would_in_a_play_with_facts(lab, facts, ansible):
    inventory = lab.inventory()
    inventory.group_vars["all"] = {"access_ip": "{{ public_ip | default(omit) }}"}
    inventory.host_vars = {
        "cp1": {"ip": "{{ ansible_facts.eth0.ipv4.address | default('192.0.2.1') }}"},
        "cp2": {"ip": "{{ ansible_eth9.ipv4.address | default('192.0.2.2') }}"},
        "cp3": {"ip": "{{ ansible_host }}"},
    }
    [urls] = facts("etcd_access_addresses_list", "--limit=w1", inventory=inventory, executable=ansible)
    assert urls == [f"https://{address}:2379" for address in (lab["cp1"].address, "192.0.2.2", "cp3")]


def test_include_role_serves_some_of_a_plays_hosts(lab, facts):
    tasks = "[{include_role: {name: keelson.kube.endpoint_facts}, when: \"'kube_node' in group_names\"}]"
    assert facts("etcd_access_addresses_list", tasks=tasks, hosts="cp1:w1") == [client_urls(lab)]


def test_ipv6_only_from_strings_as_an_ini_file_gives_them(lab, facts):
    strings = {"ipv4_stack": "false", "ipv6_stack": "yes", "loadbalancer_apiserver_localhost": "False"}
    values = facts("main_ip, kube_apiserver_endpoint", variables={**strings, "kube_apiserver_port": "8443"})
    assert values == [lab["w1"].address6, f"https://[{lab['cp1'].address6}]:8443"]


def test_a_cached_fact_of_ours_never_beats_a_changed_inventory(lab, facts, tmp_path):
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path)}
    inventory = lab.inventory()
    inventory.host_vars = {host.name: {"ip": host.address} for host in lab.hosts}
    module = {"tasks": "[keelson.kube.endpoint_facts: {}]", "hosts": "all", "env": cache, "inventory": inventory}
    assert facts("ansible_facts.etcd_access_addresses_list", **module) == [client_urls(lab)]
    inventory.host_vars["cp1"] = {"ip": "192.0.2.1", "etcd_member_name": "first"}
    assert facts("etcd_peer_addresses_list[0]", env=cache, inventory=inventory) == ["first=https://192.0.2.1:2380"]


def test_a_variable_of_ours_never_beats_a_change_within_the_run(facts):
    role = "{include_role: {name: keelson.kube.endpoint_facts}}"
    move = "{add_host: {name: cp1, access_ip: 192.0.2.1}}, {set_fact: {etcd_endpoint: mine}}"
    tasks = f"[{role}, {move}, {role}, {role}]"
    values = facts("first_kube_control_plane_address, etcd_access_endpoint", tasks=tasks, hosts="cp1:w1")
    assert values == ["192.0.2.1", "mine"]


def test_group_names_choose_the_rules_and_can_be_changed(lab, facts):
    inventory = lab.inventory()
    inventory.groups = {"etcd": ["cp1"], "kube-master": ["cp1"], "kube-node": ["w1"]}
    dashes = {"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS": "ignore"}  # Ansible itself warns of these names
    assert facts("etcd_access_addresses, etcd_proxy_member_name", inventory=inventory, env=dashes) == [
        f"http://{lab['cp1'].address}:2379",
        "etcd-proxy2",
    ]
    inventory.groups = {"masters": ["cp2"], "others": ["w2"]}
    assert set(lab.play(PLAYBOOK, "-e", "keelson_control_plane_group=masters", inventory=inventory).recap) == {"cp2"}


def test_a_members_text_stays_text(lab, facts):
    inventory = lab.inventory()
    inventory.host_vars["cp1"] = {"etcd_member_name": "{{ '{' }}{{ '{6*7}' }}}"}
    assert facts("etcd_peer_addresses.split('=')[0]", inventory=inventory) == ["{{6*7}}"]


def test_what_cannot_be_known_is_refused_by_name(lab):
    lab["w2"].run("ip route del default")
    try:
        result = lab.play(PLAYBOOK, check=False)
    finally:
        lab.wipe("w2")
    assert result.failed == {"w2"}
    assert "w2: it has no default route, and other hosts cannot reach its loopback address: set ip" in result.output
    with lab["cp3"].unreachable():
        assert "cp3: its address is unknown: set ip" in lab.play(PLAYBOOK, "--limit=w1", check=False).output
