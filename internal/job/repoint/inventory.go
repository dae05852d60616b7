package repoint

import (
	"cmp"
	"errors"
	"net"
	"slices"

	"keelson/internal/engine/endpoints"
)

// Seats returns the members of an inventory. A host whose address is unknown gets a seat without one.
func Seats(inventory endpoints.Cluster, hosts []string) (seats []Seat, err error) {
	for _, host := range hosts {
		seat := Seat{Host: host}
		if seat.Addresses, err = inventory.EtcdNames(host); isMistake(err) {
			return nil, err
		}
		seat.URL, seat.EventsURL, _ = inventory.EtcdClientURLs(host) // without an address they are empty
		seats = append(seats, seat)
	}
	return seats, nil
}

// Add notes a control-plane host of the inventory, and what it said, which is nil when it did not answer.
// One that answered and has no API server serves nothing at its address, so it does not stay.
func (c *ControlPlane) Add(inventory endpoints.Cluster, name, node string, found *Host) error {
	names, err := inventory.NamesOf(name)
	if isMistake(err) {
		return err
	}
	c.Balancers = append(c.Balancers, names.Balancer...)
	stayer := Stayer{Host: name, Node: node, Addresses: names.API}
	if found != nil {
		if found.APIServer == nil {
			return nil
		}
		stayer.Node = cmp.Or(found.Node.Name, node)
		for _, address := range slices.Compact([]string{inventory.APIAccessAddress(name), found.APIServer.Address}) {
			if address != "" {
				stayer.Addresses = append(stayer.Addresses, address)
				stayer.Servers = append(stayer.Servers, "https://"+net.JoinHostPort(address, found.APIServer.Port))
			}
		}
	}
	c.Stayers = append(c.Stayers, stayer)
	return nil
}

func isMistake(err error) bool {
	_, isUnknown := errors.AsType[*endpoints.UnknownAddressError](err)
	return err != nil && !isUnknown
}
