package repoint

import (
	"cmp"
	"errors"
	"net"
	"slices"

	"keelson/internal/engine/endpoints"
)

// WantedMembers returns the members of an inventory. A host whose address is unknown is listed without one.
func WantedMembers(inventory endpoints.Cluster, hosts []string) (members []WantedMember, err error) {
	for _, host := range hosts {
		wanted := WantedMember{Host: host}
		if wanted.Addresses, err = inventory.EtcdNames(host); isMistake(err) {
			return nil, err
		}
		wanted.URL, wanted.EventsURL, _ = inventory.EtcdClientURLs(host) // without an address they are empty
		members = append(members, wanted)
	}
	return members, nil
}

// Add notes a control-plane host of the inventory, and what it said, which is nil when it did not answer.
// One that answered and has no API server serves nothing at its address, so it does not stay.
func (c *ControlPlane) Add(inventory endpoints.Cluster, name, node string, found *Inspection) error {
	names, err := inventory.NamesOf(name)
	if isMistake(err) {
		return err
	}
	c.Balancers = append(c.Balancers, names.Balancer...)
	remaining := RemainingHost{Host: name, Node: node, Addresses: names.API}
	if found != nil {
		if found.APIServer == nil {
			return nil
		}
		remaining.Node = cmp.Or(found.Node.Name, node)
		for _, address := range slices.Compact([]string{names.APIAccess, found.APIServer.Address}) {
			if address != "" {
				remaining.Addresses = append(remaining.Addresses, address)
				remaining.Servers = append(remaining.Servers, "https://"+net.JoinHostPort(address, found.APIServer.Port))
			}
		}
	}
	c.Remaining = append(c.Remaining, remaining)
	return nil
}

func isMistake(err error) bool {
	_, isUnknown := errors.AsType[*endpoints.UnknownAddressError](err)
	return err != nil && !isUnknown
}
