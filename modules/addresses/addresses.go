// Package addresses refuses those of an inventory's addresses that are well formed, and cannot be meant.
package addresses

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"keelson/internal/base/pki"
	"keelson/internal/engine/endpoints"
)

// Check is [CheckHost] for each host.
func Check(hosts map[string]endpoints.Inputs) error {
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if err := CheckHost(name, hosts[name]); err != nil {
			return err
		}
	}
	return nil
}

// CheckHost refuses a mistyped address, and 0.0.0.0 or :: where a client would be sent there.
func CheckHost(name string, host endpoints.Inputs) error {
	for _, given := range addressesOf(host) {
		text := strings.TrimSpace(given.value)
		if pki.IsMistypedAddress(text) {
			return fmt.Errorf("%s: %s is %q, which is neither an IP address nor a DNS name: correct it",
				name, given.variable, text)
		}
		if given.isDialled && net.ParseIP(strings.Trim(text, "[]")).IsUnspecified() {
			return fmt.Errorf("%s: %s is %s, at which nobody can reach a host: give a particular address",
				name, given.variable, text)
		}
	}
	return nil
}

type address struct {
	variable, value string
	isDialled       bool
}

func addressesOf(host endpoints.Inputs) []address {
	v, own := host.Variables, host.Own
	all := []address{
		{"ip", v.IP, true}, {"access_ip", v.AccessIP, true}, {"ip6", v.IP6, true}, {"access_ip6", v.AccessIP6, true},
		{"ansible_default_ipv4.address", host.Route.IPv4, true},
		{"ansible_default_ipv6.address", host.Route.IPv6, true},
		{"apiserver_loadbalancer_domain_name", v.BalancerName, true},
		{"main_ip", own.MainIP, true}, {"main_access_ip", own.MainAccessIP, true},
		{"kube_apiserver_access_address", own.APIAccessAddress, true},
		{"first_kube_control_plane_address", own.FirstControlPlaneAddress, true},
		{"etcd_access_address", own.EtcdAccessAddress, true},
		{"etcd_events_access_address", own.EventsAccessAddress, true},
		{"kube_apiserver_bind_address", v.BindAddress, false}, {"kube_apiserver_address", own.APIAddress, false},
		{"kube_apiserver_insecure_bind_address", own.InsecureBindAddress, false},
		{"etcd_address", own.EtcdAddress, false},
	}
	if v.Balancer != nil {
		hasOtherName := v.BalancerName != "" || v.LocalBalancer != nil && *v.LocalBalancer
		all = append(all, address{"loadbalancer_apiserver.address", v.Balancer.Address, !hasOtherName})
	}
	return all
}
