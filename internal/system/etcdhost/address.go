package etcdhost

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"keelson/internal/engine/match"
)

// WithHost returns a URL with another host, and the same scheme and port.
func WithHost(link, host string) string {
	parsed, err := url.Parse(link)
	if err != nil {
		return link
	}
	parsed.Host = net.JoinHostPort(host, parsed.Port())
	return parsed.String()
}

// IsParticular reports whether an address or a name means one host, unlike loopback and 0.0.0.0.
func IsParticular(host string) bool {
	return host != "" && !match.IsLoopback(host) && !net.ParseIP(host).IsUnspecified()
}

// fromHere returns where this host reaches what listens on a URL.
func fromHere(link string) string {
	if net.ParseIP(match.HostOf(link)).IsUnspecified() {
		return WithHost(link, "127.0.0.1")
	}
	return link
}

// OwnURLs returns where this host may reach its own member. Loopback is first, as it outlasts a change of address.
func (s Settings) OwnURLs() []string {
	var near, far []string
	for _, link := range slices.Concat(s.URLs(ListenClients), s.URLs(ClientURLs)) {
		switch link = fromHere(link); {
		case slices.Contains(near, link) || slices.Contains(far, link):
		case match.IsLoopback(match.HostOf(link)):
			near = append(near, link)
		default:
			far = append(far, link)
		}
	}
	return append(near, far...)
}

// LocalAddresses returns the addresses of this host's interfaces.
func LocalAddresses() (found []string) {
	addresses, _ := net.InterfaceAddrs() // without them, no address is known to be this host's
	for _, address := range addresses {
		found = append(found, match.Canonical(strings.Split(address.String(), "/")[0]))
	}
	return found
}
