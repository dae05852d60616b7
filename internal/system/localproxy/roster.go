package localproxy

import (
	"net"
	"slices"

	"keelson/internal/base/pki"
	"keelson/internal/engine/endpoints"
)

// Server is a control-plane host of the inventory.
type Server struct {
	Name     string
	Address  string // empty when it is not known
	IsComing bool   // this run joins it, so under --check it does not answer yet
}

// Roster is what a proxy is to follow.
type Roster struct {
	Servers []Server
	Gone    []string // the addresses of hosts that are known to leave, or to have left
	// KeepsLive spares an upstream that the inventory lacks for as long as an API server answers there.
	KeepsLive bool
}

// ServersOf returns these hosts at the addresses that kubespray gives its proxies.
func ServersOf(inventory endpoints.Cluster, hosts []string) (servers []Server) {
	for _, host := range hosts {
		names, _ := inventory.NamesOf(host) // an address that is not known is empty
		servers = append(servers, Server{Name: host, Address: names.APIAccess})
	}
	return servers
}

// IsMetBy reports whether a proxy lists just these servers, in their order, and has been restarted since.
func (r Roster) IsMetBy(proxy *Proxy) bool {
	return !proxy.IsBehind && slices.EqualFunc(r.Servers, proxy.Upstreams, func(server Server, upstream string) bool {
		return isAt(upstream, server.Address)
	})
}

// LackingIn returns the names of the servers that are not among some upstreams.
func (r Roster) LackingIn(upstreams []string) (names []string) {
	for _, server := range r.Servers {
		isOwn := func(upstream string) bool { return isAt(upstream, server.Address) }
		if server.Address != "" && !slices.ContainsFunc(upstreams, isOwn) {
			names = append(names, server.Name)
		}
	}
	return names
}

// upstreams returns what a proxy should list in place of the present ones. A host is added only once it answers,
// since one that has left is often still in the inventory. One that is merely down stays.
func (r Roster) upstreams(present []string, answers func(upstream string) bool) (wanted []upstream) {
	others, isComplete := slices.Clone(present), true
	for _, server := range r.Servers {
		isOwn := func(upstream string) bool { return isAt(upstream, server.Address) }
		address := net.JoinHostPort(server.Address, portOf(present[0]))
		switch i := slices.IndexFunc(present, isOwn); {
		case server.Address == "":
			isComplete = false
		case i >= 0:
			wanted, others = append(wanted, upstream{server.Name, present[i]}), slices.DeleteFunc(others, isOwn)
		case server.IsComing || answers(address):
			wanted = append(wanted, upstream{server.Name, address})
		}
	}
	for _, other := range others {
		isGone := slices.ContainsFunc(r.Gone, func(address string) bool { return isAt(other, address) })
		// It may be the server whose address is not known.
		if !isGone && (!isComplete || r.KeepsLive && answers(other)) {
			wanted = append(wanted, upstream{address: other})
		}
	}
	return wanted
}

func isAt(upstream, address string) bool {
	host, _, _ := net.SplitHostPort(upstream) // parse has seen its port
	one, isName := pki.CanonicalName(host)
	other, _ := pki.CanonicalName(address)
	return isName && one == other
}
