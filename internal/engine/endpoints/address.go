package endpoints

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/pki"
)

// UnknownAddressError says that only the host itself can tell its address.
type UnknownAddressError struct{ Host, Variable string }

func (e *UnknownAddressError) Error() string {
	return fmt.Sprintf("%s: its address is unknown: set %s for it, or gather its facts, "+
		"or make it reachable for the role to ask", e.Host, e.Variable)
}

// resolved is one host with the facts that depend on no other host.
type resolved struct {
	Facts
	name    string
	vars    Variables
	reasons []Reason
	// missing is why an address is empty. It matters only to those who need that address.
	missing error
}

// sourced is a value and where it came from.
type sourced struct{ value, source string }

func first(candidates ...sourced) sourced {
	for _, candidate := range candidates {
		if candidate.value != "" {
			return candidate
		}
	}
	return sourced{}
}

// dialable leaves out 0.0.0.0 and ::, at which a server can listen and nobody can reach it.
func dialable(address sourced) sourced {
	if ip, _ := netip.ParseAddr(address.value); ip.IsUnspecified() {
		return sourced{}
	}
	return address
}

// decide fills in a fact unless the user did, records why, and returns what it then holds.
func (r *resolved) decide(fact string, field *string, ours sourced) sourced {
	chosen := first(sourced{*field, "your " + fact}, ours)
	*field = chosen.value
	r.reasons = append(r.reasons, Reason{fact, chosen.value, chosen.source})
	return chosen
}

func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

func valueOr[T any](set *T, otherwise T) T {
	if set == nil {
		return otherwise
	}
	return *set
}

func (c Cluster) resolve(name string) (*resolved, error) {
	host := c.Hosts[name]
	r := &resolved{Facts: host.Own, name: name, vars: host.Variables}
	if err := r.validate(&host.Route); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	v := r.vars
	var addresses, access []sourced
	addFamily := func(suffix, ip, accessIP, routed, loopback string) {
		own := sourced{}
		if len(addresses) == 0 {
			own = sourced{r.MainIP, "your main_ip"}
		}
		address := first(own, sourced{ip, "ip" + suffix}, sourced{routed, cmp.Or(host.Route.Source, "default route")})
		switch {
		case address.value != "":
		case !host.Route.Asked:
			r.missing = &UnknownAddressError{name, "ip" + suffix}
		case c.hasOneHost():
			address = sourced{loopback, "loopback: one host, no default route"}
		default:
			r.missing = fmt.Errorf("%s: it has no default route, and other hosts cannot reach its loopback address: "+
				"set ip%s for it", name, suffix)
		}
		addresses, access = append(addresses, address), append(access, sourced{accessIP, "access_ip" + suffix})
	}
	if valueOr(v.IPv4Stack, true) {
		addFamily("", v.IP, v.AccessIP, host.Route.IPv4, "127.0.0.1")
	}
	if valueOr(v.IPv6Stack, v.DualStack) {
		for _, given := range []sourced{{v.IP6, "ip6"}, {v.AccessIP6, "access_ip6"}} {
			if ip, _ := netip.ParseAddr(given.value); ip.Unmap().Is4() {
				return nil, fmt.Errorf("%s: %s is %s, which is an IPv4 address: give an IPv6 one", name, given.source, ip)
			}
		}
		addFamily("6", v.IP6, v.AccessIP6, host.Route.IPv6, "::1")
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s: ipv4_stack and ipv6_stack are both false: turn one on", name)
	}
	givenAccess := first(sourced{r.MainAccessIP, "your main_access_ip"}, access[0])
	address := r.decide("main_ip", &r.MainIP, addresses[0])
	r.decide("main_access_ip", &r.MainAccessIP, first(givenAccess, address))
	mainIPs, accessIPs := []string{r.MainIP}, []string{r.MainAccessIP}
	if len(addresses) == 2 {
		mainIPs, accessIPs = append(mainIPs, addresses[1].value), append(accessIPs, first(access[1], addresses[1]).value)
		r.reasons = append(r.reasons, Reason{
			"main_ips", strings.Join(mainIPs, ","), address.source + ", " + addresses[1].source,
		})
	}
	fillList(&r.MainIPs, mainIPs)
	fillList(&r.MainAccessIPs, accessIPs)

	apiAddress := r.decide("kube_apiserver_address", &r.APIAddress, address)
	r.decide("kube_apiserver_access_address", &r.APIAccessAddress, first(givenAccess, dialable(apiAddress), address))
	if c.usesLocalBalancer(v) {
		fill(&r.InsecureBindAddress, r.APIAddress)
	} else {
		fill(&r.InsecureBindAddress, "127.0.0.1")
	}

	etcdAddress := r.decide("etcd_address", &r.EtcdAddress, address)
	r.decide("etcd_access_address", &r.EtcdAccessAddress, first(givenAccess, dialable(etcdAddress), address))
	fill(&r.EventsAccessAddress, r.EtcdAccessAddress)
	fill(&r.ClientURL, c.etcdURL(r.EtcdAccessAddress, 2379))
	fill(&r.PeerURL, c.etcdURL(r.EtcdAccessAddress, 2380))
	fill(&r.EventsPeerURL, c.etcdURL(r.EventsAccessAddress, 2382))
	fill(&r.EventsClientURL, c.etcdURL(r.EventsAccessAddress, 2383))
	fill(&r.EtcdAuthority, authority(cmp.Or(access[0].value, "127.0.0.1"), 2379))
	if position := slices.Index(c.Groups.Members(), name); position >= 0 {
		r.decide("etcd_member_name", &r.MemberName, sourced{fmt.Sprint("etcd", position+1), "position among the members"})
	}
	return r, nil
}

func fillList(field *[]string, value []string) {
	if len(*field) == 0 {
		*field = value
	}
}

func (c Cluster) hasOneHost() bool {
	return len(slices.Compact(slices.Concat(c.Groups.Etcd, c.Groups.ControlPlane, c.Groups.Cluster))) <= 1
}

var (
	// A last label of digits alone is a mistyped IPv4 address, not a name.
	dnsName    = lazy.Regexp(`^(\w([\w-]{0,61}\w)?\.)*[\w-]*[A-Za-z][\w-]*\.?$`)
	memberName = lazy.Regexp(`^[^\s,=]*$`)
)

// validate checks every address and port, and takes the brackets off IPv6 addresses.
func (r *resolved) validate(route *Route) error {
	type named[T any] struct {
		variable string
		value    *T
	}
	v := &r.vars
	addresses := []named[string]{
		{"ip", &v.IP}, {"access_ip", &v.AccessIP}, {"ip6", &v.IP6}, {"access_ip6", &v.AccessIP6},
		{"ansible_default_ipv4.address", &route.IPv4}, {"ansible_default_ipv6.address", &route.IPv6},
		{"kube_apiserver_bind_address", &v.BindAddress}, {"apiserver_loadbalancer_domain_name", &v.BalancerName},
		{"main_ip", &r.MainIP}, {"main_access_ip", &r.MainAccessIP},
		{"kube_apiserver_address", &r.APIAddress}, {"kube_apiserver_access_address", &r.APIAccessAddress},
		{"kube_apiserver_insecure_bind_address", &r.InsecureBindAddress},
		{"first_kube_control_plane_address", &r.FirstControlPlaneAddress},
		{"etcd_address", &r.EtcdAddress}, {"etcd_access_address", &r.EtcdAccessAddress},
		{"etcd_events_access_address", &r.EventsAccessAddress},
	}
	ports := []named[int]{
		{"kube_apiserver_port", v.Port}, {"etcd_metrics_port", v.EtcdMetricsPort},
		{"loadbalancer_apiserver_port", v.LocalBalancerPort},
	}
	if valueOr(v.InsecurePort, 0) != 0 { // 0 is how that port is turned off
		ports = append(ports, named[int]{"kube_apiserver_insecure_port", v.InsecurePort})
	}
	if r.AccessPort != 0 {
		ports = append(ports, named[int]{"apiserver_access_port", &r.AccessPort})
	}
	if v.Balancer != nil {
		v.Balancer = new(*v.Balancer) // the caller's stays as it is
		addresses = append(addresses, named[string]{"loadbalancer_apiserver.address", &v.Balancer.Address})
		ports = append(ports, named[int]{"loadbalancer_apiserver.port", v.Balancer.Port})
	}
	for _, address := range addresses {
		text := strings.TrimSpace(*address.value)
		if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && ip.Zone() == "" {
			if text = ip.String(); ip.IsUnspecified() && !slices.Contains(r.neverDialled(), address.value) {
				return fmt.Errorf("%s is %s, at which nobody can reach a host: give a particular address",
					address.variable, text)
			}
		} else if text != "" && (!dnsName().MatchString(text) || len(text) > 254 || pki.IsMistypedAddress(text)) {
			return fmt.Errorf("%s is %q, which is neither an IP address nor a DNS name: give one, with no port, "+
				"prefix length or zone", address.variable, text)
		}
		*address.value = text
	}
	for _, port := range ports {
		if number := valueOr(port.value, 1); number < 1 || number > 65535 {
			return fmt.Errorf("%s is %d: give a port from 1 to 65535", port.variable, number)
		}
	}
	if !memberName().MatchString(r.MemberName) {
		return fmt.Errorf("etcd_member_name is %q: give a name with no space, comma or equals sign", r.MemberName)
	}
	return nil
}

// neverDialled returns the addresses at which a program only listens, so that they may be 0.0.0.0 or ::.
func (r *resolved) neverDialled() []*string {
	v := &r.vars
	only := []*string{&v.BindAddress, &r.APIAddress, &r.InsecureBindAddress, &r.EtcdAddress}
	if v.Balancer != nil && (v.BalancerName != "" || valueOr(v.LocalBalancer, false)) {
		only = append(only, &v.Balancer.Address)
	}
	return only
}

func authority(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (c Cluster) etcdScheme() string {
	if c.Rules == Legacy {
		return "http://"
	}
	return "https://"
}

func (c Cluster) etcdURL(host string, port int) string {
	if host == "" {
		return ""
	}
	return c.etcdScheme() + authority(host, port)
}

func hostOf(link string) string {
	parsed, err := url.Parse(link)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// CheckAddress returns an error when the host's own address is not known.
func (c Cluster) CheckAddress(name string) error {
	r, err := c.resolve(name)
	if err != nil {
		return err
	}
	return r.missing
}

// EtcdNames returns every address and DNS name at which a member can be reached.
// When some address is unknown it returns the rest, with the error.
func (c Cluster) EtcdNames(member string) ([]string, error) {
	r, err := c.resolve(member)
	if err != nil {
		return nil, err
	}
	names := slices.Concat(r.MainIPs, r.MainAccessIPs, []string{
		r.EtcdAddress, r.EtcdAccessAddress, r.EventsAccessAddress,
		hostOf(r.ClientURL), hostOf(r.PeerURL), hostOf(r.EventsClientURL), hostOf(r.EventsPeerURL),
	})
	return distinct(names), r.missing
}

// EtcdClientURLs returns the URLs at which a member serves clients over TLS, in etcd and in etcd-events.
func (c Cluster) EtcdClientURLs(member string) (main, events string, err error) {
	c.Rules = Current
	r, err := c.resolve(member)
	if err != nil {
		return "", "", err
	}
	if r.ClientURL == "" {
		return "", "", r.missing
	}
	return r.ClientURL, r.EventsClientURL, nil
}
