// Package etcdhosts is what the roles etcd_members, etcd_snapshot and etcd_restore share: they inspect
// each member's host in one session, and two of them carry snapshots between machines.
package etcdhosts

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/etcdhost"
	"keelson/internal/operation"
)

// Assignment is a message for each host that is to be inspected. Other hosts are never contacted.
type Assignment struct{}

// Outside is the reply of a role's first operation.
type Outside struct {
	Hosts []string `json:"outside"` // those to inspect by delegation, as they are not in the batch
}

// Assign has these hosts inspected.
func Assign(run *operation.Run, inventory operation.Inventory, hosts []string) (Outside, error) {
	if len(inventory.Etcd) == 0 {
		return Outside{}, errors.New("the inventory has no etcd member: " +
			"put hosts in the group etcd, or name your group in keelson_etcd_group")
	}
	for _, host := range hosts {
		run.Send(host, Assignment{})
	}
	return Outside{operation.Without(hosts, inventory.Batch)}, nil
}

// Inspection is the part of a request that every role's inspection has.
type Inspection struct {
	Assignment Assignment                `from:"mail"`
	Addresses  map[string]endpoints.Host `from:"endpoints" of:"target"`
	Connection struct {
		Address string `arg:"ansible_host"`
	} `from:"variables" of:"target"`
}

// Finding is what a host holds.
type Finding struct {
	Silent    string // why it could not be inspected, if it could not
	Units     map[string]etcdhost.Observation
	Inventory endpoints.Host
	Route     endpoints.Route
	Address   string // the one that Ansible connects to
}

// Observe looks at the host's members. A host that is lost, or that cannot be read, is silent.
func (i Inspection) Observe(run *operation.Run, units ...etcdhost.Unit) Finding {
	found := Finding{Silent: run.Loss, Inventory: i.Addresses[run.Host], Address: i.Connection.Address}
	if found.Silent != "" {
		return found
	}
	found.Route, _ = endpoints.DefaultRoute() // it matters only where the inventory has no address
	found.Units = map[string]etcdhost.Observation{}
	for _, unit := range units {
		var err error
		if found.Units[unit.Name], err = unit.Here().Observe(context.Background()); err != nil {
			found.Fail(err)
		}
	}
	return found
}

// Fail makes the host count as silent.
func (f *Finding) Fail(err error) { f.Silent, f.Units = ansible.Explain(err), nil }

// Host returns what the inventory wants of the host in one cluster, with what it has.
func (f Finding) Host(name, unit string) (etcdhost.Host, error) {
	host := etcdhost.Host{Name: name, Silent: f.Silent, Observation: f.Units[unit]}
	rules := func(route endpoints.Route) endpoints.Cluster {
		inputs := f.Inventory
		inputs.Route = route
		return endpoints.Cluster{Rules: endpoints.Current, Hosts: map[string]endpoints.Host{name: inputs}}
	}
	routed := rules(endpoints.Route{
		IPv4: cmp.Or(f.Inventory.Route.IPv4, f.Route.IPv4), IPv6: cmp.Or(f.Inventory.Route.IPv6, f.Route.IPv6),
	})
	addresses, events, err := routed.MemberAddresses(name)
	if err != nil {
		return host, err
	}
	if unit != "etcd" {
		addresses = events
	}
	names, _ := routed.EtcdNames(name) // those that are known will do
	if names = append(names, name); f.Silent != "" && addresses.Peer == "" {
		names = append(names, f.Address)
	}
	for i := range names {
		names[i] = etcdhost.Canonical(names[i])
	}
	stated, _, _ := rules(endpoints.Route{}).MemberAddresses(name) // it passed with a route
	host.Wanted = etcdhost.Wanted{
		Bind: addresses.Bind, Access: addresses.Peer, Client: addresses.Client, Names: slices.Compact(names),
		Stated: stated.Peer != "", MemberName: f.Inventory.Own.MemberName,
	}
	return host, nil
}

// Hosts is [Finding.Host] for several.
func Hosts(names []string, unit string, findingOf func(host string) Finding) ([]etcdhost.Host, error) {
	var hosts []etcdhost.Host
	for _, name := range names {
		found := findingOf(name)
		if found.Units == nil && found.Silent == "" {
			found.Silent = "it failed earlier in this play"
		}
		host, err := found.Host(name, unit)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// StackedManifest returns where kubeadm writes the manifest of a stacked member.
func StackedManifest(manifestDir string) string {
	return filepath.Join(ansible.ExpandPath(manifestDir), "etcd.yaml")
}
