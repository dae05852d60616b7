package endpoints

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Cluster is an inventory. Hosts needs entries for the members, the control plane and the host in question.
type Cluster struct {
	Rules  Rules
	Groups Groups
	Hosts  map[string]Inputs
}

// Addresses are where one host is.
type Addresses struct {
	Address       string `json:"address"`
	AccessAddress string `json:"access_address"`
}

// Result is all that is worked out for one host.
type Result struct {
	Facts     Facts
	Reasons   []Reason
	Addresses map[string]Addresses // of the members and the control plane
}

// For works out one host's facts.
func (c Cluster) For(name string) (Result, error) {
	if len(c.Groups.ControlPlane) == 0 {
		return Result{}, errors.New("the control-plane group is empty: put a host in kube_control_plane, " +
			"or name your group in keelson_control_plane_group")
	}
	self, err := c.resolve(name)
	if err != nil {
		return Result{}, err
	}
	if self.missing != nil {
		return Result{}, self.missing
	}
	members, err := c.resolveAll(c.Groups.Members(), func(r *resolved) string { return r.EtcdAccessAddress })
	if err != nil {
		return Result{}, err
	}
	controlPlane, err := c.resolveAll(c.Groups.ControlPlane, func(r *resolved) string { return r.APIAccessAddress })
	if err != nil {
		return Result{}, err
	}
	err = errors.Join(refuseTwins(members), c.addAPIFacts(self, controlPlane), c.addEtcdFacts(self, members))
	if err != nil {
		return Result{}, err
	}
	result := Result{Facts: self.Facts, Reasons: self.reasons, Addresses: map[string]Addresses{}}
	for _, r := range members {
		result.Addresses[r.name] = Addresses{r.EtcdAddress, r.EtcdAccessAddress}
	}
	for _, r := range controlPlane {
		result.Addresses[r.name] = Addresses{r.APIAddress, r.APIAccessAddress}
	}
	return result, nil
}

func (c Cluster) resolveAll(names []string, needed func(*resolved) string) ([]*resolved, error) {
	var hosts []*resolved
	for _, name := range names {
		r, err := c.resolve(name)
		if err != nil {
			return nil, err
		}
		if needed(r) == "" {
			return nil, r.missing
		}
		hosts = append(hosts, r)
	}
	return hosts, nil
}

func refuseTwins(members []*resolved) error {
	for i, member := range members {
		for _, earlier := range members[:i] {
			if strings.EqualFold(member.EtcdAccessAddress, earlier.EtcdAccessAddress) {
				isForTheAddress := func(r Reason) bool { return r.Fact == "etcd_access_address" }
				reason := member.reasons[slices.IndexFunc(member.reasons, isForTheAddress)]
				return fmt.Errorf("the members %s and %s have one etcd_access_address, %s (from %s): "+
					"give each its own ip or access_ip",
					earlier.name, member.name, reason.Value, reason.Source)
			}
			if member.MemberName == earlier.MemberName {
				return fmt.Errorf("the members %s and %s have one etcd_member_name, %s: give each its own", earlier.name,
					member.name, member.MemberName)
			}
		}
	}
	return nil
}

func (c Cluster) usesLocalBalancer(v Variables) bool {
	return valueOr(v.LocalBalancer, c.Rules != Legacy && v.Balancer == nil)
}

func (c Cluster) addAPIFacts(r *resolved, controlPlane []*resolved) error {
	v := r.vars
	port := valueOr(v.Port, 6443)
	if c.Rules == Legacy {
		port = valueOr(v.Port, 443)
	}
	fill(&r.APICount, len(controlPlane))
	fill(&r.AccessPort, valueOr(valueOr(v.Balancer, Balancer{}).Port, port))
	r.decide("first_kube_control_plane_address", &r.FirstControlPlaneAddress,
		sourced{controlPlane[0].APIAccessAddress, "access address of " + controlPlane[0].name})

	https := func(host string, port int, rule string) sourced {
		return sourced{"https://" + authority(host, port), rule}
	}
	local := c.usesLocalBalancer(v)
	global := https(r.FirstControlPlaneAddress, port, "first control-plane host")
	switch {
	case v.Balancer != nil && local:
		global = https(cmp.Or(v.BalancerName, "localhost"), r.AccessPort, "loadbalancer_apiserver")
	case v.Balancer != nil && cmp.Or(v.BalancerName, v.Balancer.Address) != "":
		global = https(cmp.Or(v.BalancerName, v.Balancer.Address), r.AccessPort, "loadbalancer_apiserver")
	case v.Balancer != nil && c.Rules != Legacy:
		return fmt.Errorf("%s: loadbalancer_apiserver has no address: give it one, "+
			"or set apiserver_loadbalancer_domain_name", r.name)
	case local:
		global = https("localhost", valueOr(v.LocalBalancerPort, port), "localhost balancer")
	}
	endpoint := global
	switch {
	case c.Rules == Legacy && local:
		endpoint = https("127.0.0.1", r.AccessPort, "localhost balancer")
	case c.Rules == Legacy && v.BalancerName != "":
		endpoint = https(v.BalancerName, r.AccessPort, "apiserver_loadbalancer_domain_name")
	case c.Rules == Legacy:
		endpoint = https(r.APIAccessAddress, r.AccessPort, "own access address")
	case v.Balancer == nil && slices.Contains(c.Groups.ControlPlane, r.name):
		bind := v.BindAddress
		if ip, _ := netip.ParseAddr(bind); bind == "" || ip.IsUnspecified() {
			bind = "127.0.0.1"
		}
		endpoint = https(bind, port, "own API server")
	}
	endpoint = r.decide("kube_apiserver_endpoint", &r.Endpoint, endpoint)
	global = r.decide("kube_apiserver_global_endpoint", &r.GlobalEndpoint, global)

	if endpoint.source == "own access address" {
		endpoint = global // nobody can join through itself
	}
	discovery := sourced{strings.TrimSuffix(strings.TrimPrefix(endpoint.value, "https://"), "/"), endpoint.source}
	if isLoopback(hostOf(endpoint.value)) {
		discovery = sourced{
			authority(r.FirstControlPlaneAddress, port), "first control-plane host, as the endpoint is loopback",
		}
	}
	r.decide("kubeadm_discovery_address", &r.DiscoveryAddress, discovery)

	insecurePort := valueOr(v.InsecurePort, 8080)
	fill(&r.InsecureEndpoint, "http://"+authority(r.InsecureBindAddress, insecurePort))
	secure, insecure := []string{r.Endpoint}, []string{r.InsecureEndpoint}
	if valueOr(v.Multiaccess, true) {
		secure = each(controlPlane, func(h *resolved) string { return "https://" + authority(h.APIAccessAddress, port) })
		insecure = each(controlPlane, func(h *resolved) string {
			return "http://" + authority(cmp.Or(h.InsecureBindAddress, h.APIAccessAddress), insecurePort)
		})
	}
	fillJoined(&r.AccessEndpoint, &r.AccessEndpointList, secure)
	fillJoined(&r.InsecureAccessEndpoint, &r.InsecureAccessEndpointList, insecure)
	return nil
}

func (c Cluster) addEtcdFacts(r *resolved, members []*resolved) error {
	fill(&r.EtcdEndpoint, c.etcdScheme()+r.EtcdAuthority)
	fillJoined(&r.ClientURLs, &r.ClientURLList, each(members, func(m *resolved) string { return m.ClientURL }))
	fillJoined(&r.EventsClientURLs, &r.EventsClientURLList,
		each(members, func(m *resolved) string { return m.EventsClientURL }))
	fillJoined(&r.Peers, &r.PeerList, each(members, func(m *resolved) string { return m.MemberName + "=" + m.PeerURL }))
	fillJoined(&r.EventsPeers, &r.EventsPeerList,
		each(members, func(m *resolved) string { return m.MemberName + "-events=" + m.EventsPeerURL }))
	fillJoined(&r.MetricsURLs, &r.MetricsURLList, each(members, func(m *resolved) string {
		return c.etcdURL(m.EtcdAccessAddress, valueOr(r.vars.EtcdMetricsPort, 2381))
	}))
	access := []string{r.EtcdEndpoint}
	if r.vars.EtcdMultiaccess {
		access = r.ClientURLList
	}
	fillJoined(&r.EtcdAccessEndpoint, &r.EtcdAccessEndpointList, access)

	position := slices.Index(c.Groups.Cluster, r.name)
	if position >= 0 {
		fill(&r.ProxyMemberName, fmt.Sprint("etcd-proxy", position+1))
	}
	fill(&r.IsEtcdProxy, new(position >= 0))
	fill(&r.IsEtcdMember, new(slices.Contains(c.Groups.Members(), r.name)))

	major, _, _ := strings.Cut(strings.TrimPrefix(cmp.Or(r.vars.EtcdVersion, "v3.0.1"), "v"), ".")
	number, err := strconv.Atoi(major)
	if err != nil {
		return fmt.Errorf("%s: etcd_version is %q: give a version such as v3.5.21", r.name, r.vars.EtcdVersion)
	}
	if fill(&r.EtcdAfterV3, new(number >= 3)); *r.EtcdAfterV3 {
		fill(&r.EtcdContainerBinDir, "/usr/local/bin/")
	}
	fill(&r.EtcdContainerBinDir, "/")
	return nil
}

func each(hosts []*resolved, text func(*resolved) string) []string {
	texts := make([]string, len(hosts))
	for i, host := range hosts {
		texts[i] = text(host)
	}
	return texts
}

// fillJoined keeps a joined string and its list form in step, whichever the user set.
func fillJoined(joined *string, list *[]string, ours []string) {
	if *joined != "" {
		ours = strings.Split(*joined, ",")
	}
	fillList(list, ours)
	fill(joined, strings.Join(*list, ","))
}
