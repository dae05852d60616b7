import pytest
from ansible.errors import AnsibleError
from ansible_collections.keelson.kube.plugins.plugin_utils.ansible_internals import Variables
from ansible_collections.keelson.kube.plugins.plugin_utils.groups import Groups

PARTS = {"kube_control_plane": ["cp"], "kube_node": ["w1", "w2"], "calico_rr": ["rr"]}


def groups_of(groups, **variables):
    return Groups({"groups": groups, **variables}, lambda value: value)


def test_the_cluster_is_the_union_of_its_parts_whatever_its_group_holds():
    assert groups_of(PARTS).hosts("cluster") == ["cp", "w1", "w2", "rr"]
    assert groups_of({**PARTS, "k8s_cluster": ["w2", "extra"]}).hosts("cluster") == ["cp", "w1", "w2", "rr", "extra"]


def test_a_complete_cluster_group_keeps_its_order():
    assert groups_of({**PARTS, "k8s_cluster": ["rr", "w2", "w1", "cp"]}).hosts("cluster") == ["rr", "w2", "w1", "cp"]


def test_old_and_new_names_add_up_and_the_control_plane_stands_in_for_etcd():
    assert groups_of({"kube_control_plane": ["a"], "kube-master": ["b", "a"], "etcd": []}).hosts("etcd") == ["a", "b"]


def test_a_chosen_group_wins_and_must_exist():
    assert groups_of({**PARTS, "mine": ["m"]}, keelson_node_group="mine").hosts("node") == ["m"]
    with pytest.raises(AnsibleError, match="keelson_node_group is typo"):
        groups_of(PARTS, keelson_node_group="typo").hosts("node")


def test_only_groups_that_have_variables_are_implied(load_inventory):
    variables = Variables(load_inventory("[kube-master]\ncp\n[kube-node]\nw\n", k8s_cluster="port: 1\n"))
    groups = groups_of({"kube-master": ["cp"], "kube-node": ["w"], "k8s_cluster": ["w"]})
    assert groups.implied(variables) == {"cp": ["k8s_cluster"]}
    assert groups.has_legacy_names(variables)


def test_an_implied_group_has_the_precedence_that_kubespray_gives_it(load_inventory):
    settings = {"all": "a: all\nb: all\n", "k8s_cluster": "a: cluster\nb: cluster\n", "kube_node": "b: node\n"}
    variables = Variables(load_inventory("[kube_node]\nw\n", **settings))
    found = variables.of("w", ["k8s_cluster"])
    assert (found["a"], found["b"], found["group_names"]) == ("cluster", "node", ["k8s_cluster", "kube_node"])
    assert variables.of("w", [])["a"] == "all"
