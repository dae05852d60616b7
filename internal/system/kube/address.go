package kube

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ServerURL turns HOST:PORT or an https URL into the form that clients use.
func ServerURL(address string) (string, error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "https://"), "/")
	parsed, err := url.Parse("https://" + bare)
	if err == nil && parsed.Host == bare {
		if parsed.Port() == "" && strings.Contains(address, "https://") {
			parsed.Host += ":443"
		}
		if host, port, err := net.SplitHostPort(parsed.Host); err == nil && host != "" && port != "" {
			if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
				return "", fmt.Errorf("%q has the port %s: give one from 1 to 65535", address, port)
			}
			return parsed.String(), nil
		}
	}
	return "", fmt.Errorf("%q is not an API server's address: "+
		"write HOST:PORT or https://HOST:PORT, with an IPv6 address in brackets", address)
}

// Host returns the name or address in a URL, without brackets.
func Host(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// IsLocal reports whether a URL leads to this host.
func IsLocal(server string) bool {
	ip := net.ParseIP(Host(server))
	if Host(server) == "localhost" || ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}
