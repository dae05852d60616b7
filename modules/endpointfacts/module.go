// Package endpointfacts is the endpoint_facts module.
package endpointfacts

import (
	"errors"
	"slices"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/table"
)

// Module computes one host's endpoint facts.
var Module = ansible.Define(ansible.Spec{
	Name:    "endpoint_facts",
	Summary: "Work out a cluster's API server and etcd endpoints from its inventory",
	Description: []string{
		"Returns the addresses and URLs that kubespray works out in Jinja, and says where each came from. It changes nothing.",
		"In a playbook it needs no arguments: it reads the inventory, and runs on the controller. It connects to the task's host only when neither the inventory nor facts give that host's address.",
	},
	Notes: []string{
		"Only the role keelson.kube.endpoint_facts can ask other hosts for their addresses, as a run with --limit and no cached facts may need. The role also sets the facts as plain variables.",
	},
	Examples: `
- name: Work out the endpoints
  keelson.kube.endpoint_facts:

- name: Use one
  ansible.builtin.debug:
    var: ansible_facts.etcd_access_addresses

- name: Apply the rules of 2016, and see what chose each value
  keelson.kube.endpoint_facts:
    rules: legacy
  register: endpoints`,
}, run)

type args struct {
	Rules       string                    `arg:"rules" default:"auto" choices:"auto,current,legacy" doc:"Which rules apply. C(auto) means legacy for an inventory that has C(kube-master) and no C(kube_control_plane), and current otherwise."`
	Host        string                    `arg:"host" doc:"The host to work out facts for. A playbook supplies the task's host."`
	Groups      endpoints.Groups          `arg:"groups" doc:"The cluster's hosts. A playbook supplies them from the inventory."`
	Hosts       map[string]endpoints.Host `arg:"hosts" doc:"For each member, each control-plane host and C(host): its C(variables), such as C(ip), and its C(own) values for facts. A playbook supplies them from the inventory."`
	LegacyNames bool                      `arg:"legacy_group_names,internal"`
	Step        string                    `arg:"step,internal" default:"facts" choices:"facts,address,route,table"`
	Explained   []explained               `arg:"explained,internal"`
}

type explained struct {
	Host    string             `json:"host"`
	Reasons []endpoints.Reason `json:"explanation"`
}

type facts struct {
	endpoints.Facts
	Cluster cluster `json:"endpoint_facts_cluster" doc:"The lists C(etcd) and C(control_plane), and in C(addresses) the C(address) and C(access_address) of each of those hosts."`
}

type cluster struct {
	endpoints.Groups
	Addresses map[string]endpoints.Addresses `json:"addresses"`
}

type result struct {
	Facts       *facts             `json:"ansible_facts,omitempty" doc:"The facts."`
	Rules       endpoints.Rules    `json:"rules,omitempty" doc:"The rules that applied, C(current) or C(legacy)."`
	Explanation []endpoints.Reason `json:"explanation,omitempty" doc:"Where each address came from, and which rule chose each endpoint."`
	Unaddressed string             `json:"unaddressed,omitempty"`
	Route       *endpoints.Route   `json:"route,omitempty"`
	Table       []string           `json:"table,omitempty"`
}

func run(task *ansible.Task, a *args) (result, error) {
	inventory := endpoints.Cluster{Rules: endpoints.Current, Groups: a.Groups, Hosts: a.Hosts}
	if a.Rules == "legacy" || a.Rules == "auto" && a.LegacyNames {
		inventory.Rules = endpoints.Legacy
	}
	switch {
	case a.Step == "route":
		route, err := endpoints.DefaultRoute()
		return result{Route: &route}, err
	case a.Step == "table":
		return result{Table: tabulate(a.Explained)}, nil
	case a.Host == "":
		return result{}, errors.New("the argument host is missing: name the host to work out facts for")
	case a.Step == "address":
		return failure(inventory.CheckAddress(a.Host))
	}
	computed, err := inventory.For(a.Host)
	if err != nil {
		return failure(err)
	}
	members := a.Groups.Members()
	if len(members)%2 == 0 {
		task.Warnf("etcd has %d members, which survive no more failures than %d would: use an odd number", len(members), len(members)-1)
	}
	shared := cluster{endpoints.Groups{Etcd: members, ControlPlane: a.Groups.ControlPlane}, computed.Addresses}
	return result{Facts: &facts{computed.Facts, shared}, Rules: inventory.Rules, Explanation: computed.Reasons}, nil
}

// failure tells the plugin which host to ask, when that would help.
func failure(err error) (result, error) {
	if unknown, ok := errors.AsType[*endpoints.UnknownAddressError](err); ok {
		return result{Unaddressed: unknown.Host}, err
	}
	return result{}, err
}

// tabulate leaves out the addresses that only repeat a host's main ones.
func tabulate(hosts []explained) []string {
	rows := [][]string{{"HOST", "FACT", "VALUE", "FROM"}}
	for _, host := range hosts {
		for i, reason := range host.Reasons {
			repeats := slices.ContainsFunc(host.Reasons[:i], func(earlier endpoints.Reason) bool {
				return earlier.Value == reason.Value && earlier.Source == reason.Source
			})
			if !repeats && reason.Fact != "first_kube_control_plane_address" {
				rows = append(rows, []string{host.Host, reason.Fact, reason.Value, reason.Source})
			}
		}
	}
	return table.Lines(rows)
}
