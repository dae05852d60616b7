// Package endpointfacts is the endpoint_facts module, and the operations of the role of that name.
package endpointfacts

import (
	"errors"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
)

// Module computes one host's endpoint facts.
var Module = ansible.Define(ansible.Spec{
	Name:    "endpoint_facts",
	Summary: "Work out a cluster's API server and etcd endpoints from its inventory",
	Description: []string{
		"Returns the addresses and URLs that kubespray works out in Jinja, " +
			"and says where each came from. It changes nothing.",
		"In a playbook it needs no arguments: it reads the inventory, and runs on the controller. " +
			"It connects to the task's host only when neither the inventory nor facts give that host's address.",
	},
	Notes: []string{
		"Only the role keelson.kube.endpoint_facts can ask other hosts for their addresses, " +
			"as a run with --limit and no cached facts may need. The role also sets the facts as plain variables.",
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
	Rules       string                      `arg:"rules" default:"auto" choices:"auto,current,legacy" doc:"Which of kubespray's rules give the endpoints, those of today or those of 2016. C(auto) means legacy for an inventory that has C(kube-master) and no C(kube_control_plane), and current otherwise."`
	Host        string                      `arg:"host" doc:"The host to work out facts for. A playbook supplies the task's host."`
	Groups      endpoints.Groups            `arg:"groups" doc:"The cluster's hosts. A playbook supplies them from the inventory."`
	Hosts       map[string]endpoints.Inputs `arg:"hosts" doc:"For each member, each control-plane host and C(host): its C(variables), such as C(ip), and its C(own) values for facts. A playbook supplies them from the inventory."`
	LegacyNames bool                        `arg:"legacy_group_names,internal"`
}

// Facts are all that the module and the role set for a host.
type Facts struct {
	endpoints.Facts
	Cluster cluster `json:"endpoint_facts_cluster" doc:"The cluster's hosts. Its C(addresses) has the C(address) and C(access_address) of each member and control-plane host."`
}

type cluster struct {
	endpoints.Groups
	Addresses map[string]endpoints.Addresses `json:"addresses"`
}

type result struct {
	Facts       *Facts             `json:"ansible_facts,omitempty" doc:"The facts."`
	Rules       endpoints.Rules    `json:"rules,omitempty" doc:"The rules that applied, C(current) or C(legacy)."`
	Explanation []endpoints.Reason `json:"explanation,omitempty" doc:"Where each address came from, and which rule chose each endpoint."`
	// Unaddressed tells the plugin which host to ask for its address.
	Unaddressed string `json:"unaddressed,omitempty"`
}

func run(task *ansible.Task, a *args) (result, error) {
	if a.Host == "" {
		return result{}, errors.New("the argument host is missing: name the host to work out facts for")
	}
	inventory := a.cluster()
	computed, err := inventory.For(a.Host)
	if unknown, ok := errors.AsType[*endpoints.UnknownAddressError](err); ok {
		return result{Unaddressed: unknown.Host}, err
	} else if err != nil {
		return result{}, err
	}
	members := a.Groups.Members()
	if len(members)%2 == 0 {
		task.Warnf("etcd has %d members, which survive no more failures than %d would: use an odd number",
			len(members), len(members)-1)
	}
	shared := cluster{endpoints.Groups{Etcd: members, ControlPlane: a.Groups.ControlPlane}, computed.Addresses}
	return result{Facts: &Facts{computed.Facts, shared}, Rules: inventory.Rules, Explanation: computed.Reasons}, nil
}

func (a *args) cluster() endpoints.Cluster {
	inventory := endpoints.Cluster{Rules: endpoints.Current, Groups: a.Groups, Hosts: a.Hosts}
	if a.Rules == "legacy" || a.Rules == "auto" && a.LegacyNames {
		inventory.Rules = endpoints.Legacy
	}
	return inventory
}
