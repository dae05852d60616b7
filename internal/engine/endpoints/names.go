package endpoints

import (
	"cmp"
	"net/netip"
	"slices"
)

// Names are the ways to one host.
type Names struct {
	Main      string   // the address that its services bind to
	API       []string // those of its API server
	APIAccess string   // the one of those at which other hosts reach it
	Balancer  []string // the address and the name of the external load balancer, where there is one

	WantsLocalProxy bool // as a worker, it is to reach the API through a proxy of its own
}

// NamesOf returns the ways to a host. When some address is unknown it returns the rest, with the error.
func (c Cluster) NamesOf(host string) (Names, error) {
	r, err := c.resolve(host)
	if err != nil {
		return Names{}, err
	}
	names := Names{Main: r.MainIP, APIAccess: r.APIAccessAddress}
	names.WantsLocalProxy = c.usesLocalBalancer(r.vars) && r.Endpoint == ""
	names.API = distinct(slices.Concat(r.MainIPs, r.MainAccessIPs, []string{r.APIAddress, r.APIAccessAddress}))
	if r.vars.Balancer != nil {
		names.Balancer = distinct([]string{r.vars.Balancer.Address, r.vars.BalancerName})
	}
	return names, r.missing
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		ip, _ := netip.ParseAddr(name)
		return name == "" || ip.IsUnspecified()
	})
}

// WithRoute returns the host with this machine's default route, for the addresses that the inventory leaves out.
func (h Inputs) WithRoute() Inputs {
	// Without a route the host's address stays unknown, which matters only if the inventory has none.
	asked, _ := DefaultRoute()
	h.Route.IPv4, h.Route.IPv6 = cmp.Or(h.Route.IPv4, asked.IPv4), cmp.Or(h.Route.IPv6, asked.IPv6)
	h.Route.Asked = true
	return h
}
