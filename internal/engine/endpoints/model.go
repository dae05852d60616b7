// Package endpoints works out the addresses and URLs of a cluster from its inventory,
// under kubespray's rules of today or those of 2016. It is the only place that decides
// what a host's address is.
package endpoints

// Rules names a set of rules.
type Rules string

const (
	Current Rules = "current"
	Legacy  Rules = "legacy"
)

// Groups lists the hosts in each part of a cluster, in inventory order.
type Groups struct {
	Etcd         []string `json:"etcd" doc:"The etcd members. When there are none, the control-plane hosts are the members."`
	ControlPlane []string `json:"control_plane" doc:"The control-plane hosts."`
	Cluster      []string `json:"cluster,omitempty" doc:"Every Kubernetes host."`
}

// Members returns the etcd members.
func (g Groups) Members() []string {
	if len(g.Etcd) == 0 {
		return g.ControlPlane
	}
	return g.Etcd
}

// Inputs is what is known of one host.
type Inputs struct {
	Variables Variables `json:"variables" doc:"The variables that the rules read."`
	Route     Route     `json:"route" doc:"The addresses of the host's default routes."`
	Own       Facts     `json:"own" doc:"The user's own values for facts. They win."`
}

// Route holds the source addresses of a host's default routes.
type Route struct {
	IPv4   string `json:"ipv4" doc:"The source address of the IPv4 default route."`
	IPv6   string `json:"ipv6" doc:"The source address of the IPv6 default route."`
	Source string `json:"source" doc:"Where the route's addresses came from, for the explanation."`
	Asked  bool   `json:"asked" doc:"Whether the host itself gave the route's addresses, so that an empty one means no route."`
}

// Variables are the inventory's inputs, under their own names.
type Variables struct {
	IP                string    `json:"ip" doc:"The address that services bind to."`
	AccessIP          string    `json:"access_ip" doc:"The address that other hosts use."`
	IP6               string    `json:"ip6" doc:"The IPv6 address that services bind to."`
	AccessIP6         string    `json:"access_ip6" doc:"The IPv6 address that other hosts use."`
	IPv4Stack         *bool     `json:"ipv4_stack" doc:"Whether IPv4 is used. True when not set."`
	IPv6Stack         *bool     `json:"ipv6_stack" doc:"Whether IPv6 is used. C(enable_dual_stack_networks) when not set."`
	DualStack         bool      `json:"enable_dual_stack_networks" doc:"The older name of C(ipv6_stack)."`
	Port              *int      `json:"kube_apiserver_port" doc:"The API port. 6443, or 443 under the legacy rules."`
	InsecurePort      *int      `json:"kube_apiserver_insecure_port" doc:"The plain HTTP port. 8080 when not set."`
	BindAddress       string    `json:"kube_apiserver_bind_address" doc:"Where the API server listens. Every address when not set."`
	Multiaccess       *bool     `json:"kube_apiserver_multiaccess" doc:"Whether clients get every API server. True when not set."`
	EtcdMultiaccess   bool      `json:"etcd_multiaccess" doc:"Whether clients get every etcd member."`
	EtcdVersion       string    `json:"etcd_version" doc:"etcd's version. v3.0.1 when not set."`
	EtcdMetricsPort   *int      `json:"etcd_metrics_port" doc:"etcd's metrics port. 2381 when not set."`
	Balancer          *Balancer `json:"loadbalancer_apiserver" doc:"An external load balancer."`
	BalancerName      string    `json:"apiserver_loadbalancer_domain_name" doc:"The DNS name of the external load balancer."`
	LocalBalancer     *bool     `json:"loadbalancer_apiserver_localhost" doc:"Whether each host runs a balancer of its own."`
	LocalBalancerPort *int      `json:"loadbalancer_apiserver_port" doc:"The port of each host's own balancer. The API port when not set."`
}

// Balancer is an external load balancer.
type Balancer struct {
	Address string `json:"address" doc:"The load balancer's address."`
	Port    *int   `json:"port" doc:"The load balancer's port. The API port when not set."`
}

// Facts are one host's results. The rules fill in only what the user left empty.
type Facts struct {
	MainIP        string   `json:"main_ip" doc:"The host's address; IPv4 when that stack is on."`
	MainAccessIP  string   `json:"main_access_ip" doc:"The address that other hosts use; IPv4 when that stack is on."`
	MainIPs       []string `json:"main_ips" doc:"The host's address in each family."`
	MainAccessIPs []string `json:"main_access_ips" doc:"The address that other hosts use, in each family."`

	APICount                   int      `json:"kube_apiserver_count" doc:"The number of control-plane hosts."`
	APIAddress                 string   `json:"kube_apiserver_address" doc:"The API server's address on this host."`
	APIAccessAddress           string   `json:"kube_apiserver_access_address" doc:"The address at which other hosts reach this host's API server."`
	InsecureBindAddress        string   `json:"kube_apiserver_insecure_bind_address" doc:"Where the API server's plain HTTP port listens."`
	AccessPort                 int      `json:"apiserver_access_port" doc:"The external balancer's port, else the API port."`
	FirstControlPlaneAddress   string   `json:"first_kube_control_plane_address" doc:"The first control-plane host's access address."`
	Endpoint                   string   `json:"kube_apiserver_endpoint" doc:"The URL at which this host reaches the API."`
	GlobalEndpoint             string   `json:"kube_apiserver_global_endpoint" doc:"The API's URL that works from any host."`
	DiscoveryAddress           string   `json:"kubeadm_discovery_address" doc:"The host and port through which this host joins."`
	InsecureEndpoint           string   `json:"kube_apiserver_insecure_endpoint" doc:"The URL of the API server's plain HTTP port."`
	AccessEndpoint             string   `json:"kube_apiserver_access_endpoint" doc:"Every API server's URL, joined by commas; without multiaccess, the endpoint."`
	AccessEndpointList         []string `json:"kube_apiserver_access_endpoint_list" doc:"C(kube_apiserver_access_endpoint) as a list."`
	InsecureAccessEndpoint     string   `json:"kube_apiserver_insecure_access_endpoint" doc:"The plain HTTP URL of every API server, joined by commas; without multiaccess, only this host's."`
	InsecureAccessEndpointList []string `json:"kube_apiserver_insecure_access_endpoint_list" doc:"C(kube_apiserver_insecure_access_endpoint) as a list."`

	EtcdAddress            string   `json:"etcd_address" doc:"etcd's address on this host."`
	EtcdAccessAddress      string   `json:"etcd_access_address" doc:"The address at which other hosts reach this host's etcd."`
	PeerURL                string   `json:"etcd_peer_url" doc:"The URL at which other members reach this host's etcd."`
	ClientURL              string   `json:"etcd_client_url" doc:"The URL at which clients reach this host's etcd."`
	EventsAccessAddress    string   `json:"etcd_events_access_address" doc:"The address at which other hosts reach this host's etcd-events."`
	EventsPeerURL          string   `json:"etcd_events_peer_url" doc:"The URL at which other members reach this host's etcd-events."`
	EventsClientURL        string   `json:"etcd_events_client_url" doc:"The URL at which clients reach this host's etcd-events."`
	EtcdAuthority          string   `json:"etcd_authority" doc:"C(access_ip), else loopback, with etcd's client port."`
	EtcdEndpoint           string   `json:"etcd_endpoint" doc:"C(etcd_authority) as a URL."`
	ClientURLs             string   `json:"etcd_access_addresses" doc:"The members' client URLs, joined by commas."`
	ClientURLList          []string `json:"etcd_access_addresses_list" doc:"C(etcd_access_addresses) as a list."`
	EtcdAccessEndpoint     string   `json:"etcd_access_endpoint" doc:"The members' client URLs with C(etcd_multiaccess), else C(etcd_endpoint)."`
	EtcdAccessEndpointList []string `json:"etcd_access_endpoint_list" doc:"C(etcd_access_endpoint) as a list."`
	EventsClientURLs       string   `json:"etcd_events_access_addresses" doc:"The events cluster's client URLs, joined by commas."`
	EventsClientURLList    []string `json:"etcd_events_access_addresses_list" doc:"C(etcd_events_access_addresses) as a list."`
	MetricsURLs            string   `json:"etcd_metrics_addresses" doc:"The members' metrics URLs, joined by commas."`
	MetricsURLList         []string `json:"etcd_metrics_addresses_list" doc:"C(etcd_metrics_addresses) as a list."`
	Peers                  string   `json:"etcd_peer_addresses" doc:"NAME=URL for each member, joined by commas."`
	PeerList               []string `json:"etcd_peer_addresses_list" doc:"C(etcd_peer_addresses) as a list."`
	EventsPeers            string   `json:"etcd_events_peer_addresses" doc:"NAME=URL for each member of etcd-events, joined by commas."`
	EventsPeerList         []string `json:"etcd_events_peer_addresses_list" doc:"C(etcd_events_peer_addresses) as a list."`
	MemberName             string   `json:"etcd_member_name" doc:"The member's name; empty on other hosts."`
	ProxyMemberName        string   `json:"etcd_proxy_member_name" doc:"The name of a Kubernetes host's etcd proxy; empty on other hosts."`
	IsEtcdProxy            *bool    `json:"is_etcd_proxy" doc:"Whether this is a Kubernetes host."`
	IsEtcdMember           *bool    `json:"is_etcd_master" doc:"Whether this is an etcd member."`
	EtcdAfterV3            *bool    `json:"etcd_after_v3" doc:"Whether etcd is version 3 or later."`
	EtcdContainerBinDir    string   `json:"etcd_container_bin_dir" doc:"Where the image of C(etcd_version) keeps its programs."`
}

// Reason says where one fact came from.
type Reason struct {
	Fact   string `json:"fact" doc:"The fact's name."`
	Value  string `json:"value" doc:"The fact's value."`
	Source string `json:"source" doc:"The variable or rule that gave the fact."`
}
