// Package match ties etcd's members and Kubernetes' Nodes to the hosts of an inventory.
//
// It goes by the surest sign first, for all hosts, before it tries the next. So what a host says of itself wins over
// an address, which another host may have taken over, and an address wins over a name, which kubespray gives by a
// host's position in its group.
package match

import (
	"cmp"
	"slices"
	"strings"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

// Signs is what is known of one host. Any field but the first may be empty.
type Signs struct {
	Name      string
	Addresses Names  // its addresses and DNS names
	Node      string // its Node's name: the one in its kubelet's certificate, or else the inventory's

	MemberID  uint64   // as its own process or its data says
	URLs      []string // the peer and client URLs that its member is to have
	IsStacked bool     // its member is called after its Node
	// Former is the member that its settings describe, on a host that has lost its data and its address at once.
	Former etcd.Member
}

// NodeName returns the name that an inventory gives a host's Node: a role's own setting, or else kubespray's
// kube_override_hostname, or else the host's. It is empty where the inventory leaves the name to the host.
func NodeName(host, setting string, overrideHostname *string) string {
	if overrideHostname != nil {
		host = *overrideHostname
	}
	return strings.ToLower(cmp.Or(strings.TrimSpace(setting), strings.TrimSpace(host)))
}

// IsAt reports whether a member's peers look for it at one of some addresses.
func IsAt(member etcd.Member, addresses Names) bool {
	return addresses.HasAny(HostsOf(member.PeerURLs...))
}

// AddressesOf returns where peers and other hosts' clients look for a member.
func AddressesOf(member etcd.Member) Names {
	return append(HostsOf(member.PeerURLs...), slices.DeleteFunc(HostsOf(member.ClientURLs...), IsLoopback)...)
}

func sharesURL(links []string, member etcd.Member) bool {
	return slices.ContainsFunc(links, func(link string) bool {
		return slices.Contains(member.PeerURLs, link) || slices.Contains(member.ClientURLs, link)
	})
}

var memberSigns = []func(Signs, etcd.Member) bool{
	func(h Signs, m etcd.Member) bool { return h.MemberID != 0 && h.MemberID == m.ID },
	// The whole URL comes before the address, since several members can share one machine.
	func(h Signs, m etcd.Member) bool { return sharesURL(h.URLs, m) },
	func(h Signs, m etcd.Member) bool { return IsAt(m, append(Names{h.Name}, h.Addresses...)) },
	func(h Signs, m etcd.Member) bool { return h.Addresses.HasAny(AddressesOf(m)) },
	func(h Signs, m etcd.Member) bool {
		return !m.Answers && h.Former.Name == m.Name && sharesURL(h.Former.PeerURLs, m)
	},
	func(h Signs, m etcd.Member) bool {
		isNamed := m.Name != "" && (m.Name == h.Name || m.Name == h.Node)
		return isNamed && (h.IsStacked || len(h.Addresses) == 0)
	},
}

// Members returns each host's member, and those of no host. Of two hosts with the same sign, the earlier wins.
func Members(hosts []Signs, members []etcd.Member) (byHost map[string]etcd.Member, unclaimed []etcd.Member) {
	byHost, unclaimed = map[string]etcd.Member{}, slices.Clone(members)
	for _, fits := range memberSigns {
		for _, host := range hosts {
			i := slices.IndexFunc(unclaimed, func(member etcd.Member) bool { return fits(host, member) })
			if _, isMatched := byHost[host.Name]; !isMatched && i >= 0 {
				byHost[host.Name] = unclaimed[i]
				unclaimed = slices.Delete(unclaimed, i, i+1)
			}
		}
	}
	return byHost, unclaimed
}

// Nodes returns each host's Node, and those of no host. Only a host whose Node's name is not known is given the one
// that is called like the host, or else the only one at its address.
func Nodes(hosts []Signs, nodes []*kube.Node) (byHost map[string]*kube.Node, unclaimed []*kube.Node) {
	byHost = map[string]*kube.Node{}
	byName, isClaimed := map[string]*kube.Node{}, map[*kube.Node]bool{}
	for _, node := range nodes {
		byName[node.Metadata.Name] = node
	}
	claim := func(host Signs, node *kube.Node) {
		if node != nil {
			byHost[host.Name], isClaimed[node] = node, true
		}
	}
	var nameless []Signs
	for _, host := range hosts {
		if claim(host, byName[host.Node]); host.Node == "" {
			nameless = append(nameless, host)
		}
	}
	for _, host := range nameless {
		if node := byName[strings.ToLower(host.Name)]; !isClaimed[node] {
			claim(host, node)
		}
	}
	isTaken := func(node *kube.Node) bool { return isClaimed[node] }
	for _, host := range nameless {
		if byHost[host.Name] != nil || len(host.Addresses) == 0 {
			continue
		}
		there := slices.DeleteFunc(slices.Clone(nodes), func(node *kube.Node) bool {
			return isTaken(node) || !host.Addresses.HasAny(node.Addresses())
		})
		if len(there) == 1 {
			claim(host, there[0])
		}
	}
	return byHost, slices.DeleteFunc(slices.Clone(nodes), isTaken)
}
