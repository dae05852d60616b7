package survey

import (
	"errors"
	"slices"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcdhost"
)

// The names of etcd's two clusters, which are those of kubespray's units.
const MainEtcd, EventsEtcd = "etcd", "etcd-events"

// Addresses are a host's, as the inventory has them. Where only the host could tell, and did not, they are empty.
type Addresses struct {
	endpoints.Names
	All        []string
	ClientURLs map[string]string          `json:",omitempty"` // by unit
	Wanted     map[string]etcdhost.Wanted `json:",omitempty"` // by unit
	Unknown    string                     `json:",omitempty"` // why some are empty
	Mistake    string                     `json:",omitempty"` // what is wrong with the inventory's
}

// Locate applies the endpoint rules to a host, with its default route if that is known.
// The address that Ansible connects to stands in for a lost member's, where the inventory has no other.
func (h *Host) Locate(inputs endpoints.Inputs, connection string, units []etcdhost.Unit) {
	rules := func(inputs endpoints.Inputs) endpoints.Cluster {
		return endpoints.Cluster{Rules: endpoints.Current, Hosts: map[string]endpoints.Inputs{h.Name: inputs}}
	}
	routed, a := rules(inputs), &h.Addresses
	var err error
	if a.Names, err = routed.NamesOf(h.Name); errors.As(err, new(*endpoints.UnknownAddressError)) {
		a.Unknown = err.Error()
	} else if err != nil {
		a.Mistake = err.Error()
		return
	}
	// These fail as the names did.
	etcdNames, _ := routed.EtcdNames(h.Name)
	a.All = slices.Concat(etcdNames, a.API)
	if len(units) == 0 {
		return
	}
	mainURL, eventsURL, _ := routed.EtcdClientURLs(h.Name)
	main, events, _ := routed.MemberAddresses(h.Name)
	inputs.Route = endpoints.Route{}
	stated, _, _ := rules(inputs).MemberAddresses(h.Name)

	names := append(slices.Clone(etcdNames), h.Name)
	if h.Unknown() != "" && main.Peer == "" {
		names = append(names, connection)
	}
	for i := range names {
		names[i] = match.Canonical(names[i])
	}
	a.ClientURLs, a.Wanted = map[string]string{MainEtcd: mainURL, EventsEtcd: eventsURL}, map[string]etcdhost.Wanted{}
	for unit, own := range map[string]endpoints.MemberAddresses{MainEtcd: main, EventsEtcd: events} {
		a.Wanted[unit] = etcdhost.Wanted{
			Bind: own.Bind, Access: own.Peer, Client: own.Client, Names: slices.Compact(slices.Clone(names)),
			Stated: stated.Peer != "", MemberName: inputs.Own.MemberName,
		}
	}
}
