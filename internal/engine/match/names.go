package match

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"keelson/internal/system/kube"
)

// Names are addresses and DNS names, in any spelling.
type Names []string

// Has reports whether one of them is this one.
func (n Names) Has(name string) bool {
	name = Canonical(name)
	return name != "" && slices.ContainsFunc(n, func(own string) bool { return Canonical(own) == name })
}

// HasAny reports whether the two have a name in common.
func (n Names) HasAny(others Names) bool { return slices.ContainsFunc(others, n.Has) }

// HostOf returns the address or the name in a URL, in its usual spelling.
func HostOf(link string) string { return Canonical(kube.Host(link)) }

// HostsOf is [HostOf] for several URLs.
func HostsOf(links ...string) (names Names) {
	for _, link := range links {
		names = append(names, HostOf(link))
	}
	return names
}

// Canonical returns the usual spelling of an address or a DNS name.
func Canonical(name string) string {
	if address, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return address.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

// IsLoopback reports whether an address or a name means whichever host uses it.
func IsLoopback(name string) bool { return name == "localhost" || net.ParseIP(name).IsLoopback() }
