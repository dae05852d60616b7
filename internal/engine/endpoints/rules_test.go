package endpoints

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// clusterOf has two control-plane hosts and a worker. The members are cp1 and e2.
func clusterOf(t *testing.T, rules Rules, shared string, hosts map[string]string) Cluster {
	t.Helper()
	c := Cluster{Rules: rules, Hosts: map[string]Inputs{}, Groups: Groups{
		Etcd: []string{"cp1", "e2"}, ControlPlane: []string{"cp1", "cp2"}, Cluster: []string{"cp1", "cp2", "w1"},
	}}
	for i, name := range []string{"cp1", "cp2", "w1", "e2"} {
		var host Inputs
		for _, text := range []string{strings.ReplaceAll(shared, "#", fmt.Sprint(i+1)), hosts[name]} {
			for _, into := range []any{&host.Variables, &host.Own, &host.Route} {
				if err := json.Unmarshal([]byte("{"+text+"}"), into); err != nil {
					t.Fatal(err)
				}
			}
		}
		c.Hosts[name] = host
	}
	return c
}

// expect compares the named facts, in their JSON form.
func expect(t *testing.T, c Cluster, host string, want map[string]any) {
	t.Helper()
	result, err := c.For(host)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(result.Facts)
	var all map[string]any
	_ = json.Unmarshal(text, &all)
	got := map[string]any{}
	for name := range want {
		got[name] = all[name]
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", host, diff)
	}
}

func TestEveryBalancerRoleAndFamily(t *testing.T) {
	// In a host's variables # is its number. In an expected URL, SELF and FIRST are that host and cp1.
	families := map[string]struct {
		variables, inURL string
		mainIPs          []string
	}{
		"IPv4":      {`"ip": "10.0.0.#", "ip6": "fd00::#"`, "10.0.0.#", []string{"10.0.0.#"}},
		"IPv6 only": {`"ip6": "fd00::#", "ipv4_stack": false, "ipv6_stack": true`, "[fd00::#]", []string{"fd00::#"}},
		"dual stack": {`"ip": "10.0.0.#", "ip6": "fd00::#", "enable_dual_stack_networks": true`, "10.0.0.#",
			[]string{"10.0.0.#", "fd00::#"}},
		"DNS": {`"ip": "10.0.0.#", "access_ip": "h#.example.org"`, "h#.example.org", []string{"10.0.0.#"}},
	}
	const (
		unset    = `"etcd_multiaccess": false`
		none     = `"loadbalancer_apiserver_localhost": false`
		local    = `"loadbalancer_apiserver_localhost": true, "loadbalancer_apiserver_port": 7443`
		external = `"loadbalancer_apiserver": {"address": "fd00::99", "port": 8443}`
		named    = `"loadbalancer_apiserver": {"address": "10.9.9.9"},
			"apiserver_loadbalancer_domain_name": "localhost-lb.example.org"`
		both  = external + "," + local
		bound = none + `, "kube_apiserver_bind_address": "fd00::10"`
	)
	for _, row := range []struct {
		rules                               Rules
		balancer                            string
		controlPlane, other, global, joinAt string // joinAt is the worker's discovery address
	}{
		{Current, unset, "127.0.0.1:6443", "localhost:6443", "localhost:6443", "FIRST:6443"},
		{Current, none, "127.0.0.1:6443", "FIRST:6443", "FIRST:6443", "FIRST:6443"},
		{Current, bound, "[fd00::10]:6443", "FIRST:6443", "FIRST:6443", "FIRST:6443"},
		{Current, local, "127.0.0.1:6443", "localhost:7443", "localhost:7443", "FIRST:6443"},
		{Current, external, "[fd00::99]:8443", "[fd00::99]:8443", "[fd00::99]:8443", "[fd00::99]:8443"},
		{Current, named, "localhost-lb.example.org:6443", "localhost-lb.example.org:6443",
			"localhost-lb.example.org:6443", "localhost-lb.example.org:6443"},
		{Current, both, "localhost:8443", "localhost:8443", "localhost:8443", "FIRST:6443"},
		{Legacy, unset, "SELF:443", "SELF:443", "FIRST:443", "FIRST:443"},
		{Legacy, none, "SELF:443", "SELF:443", "FIRST:443", "FIRST:443"},
		{Legacy, local, "127.0.0.1:443", "127.0.0.1:443", "localhost:7443", "FIRST:443"},
		{Legacy, external, "SELF:8443", "SELF:8443", "[fd00::99]:8443", "[fd00::99]:8443"},
		{Legacy, named, "localhost-lb.example.org:443", "localhost-lb.example.org:443", "localhost-lb.example.org:443",
			"localhost-lb.example.org:443"},
		{Legacy, both, "127.0.0.1:8443", "127.0.0.1:8443", "localhost:8443", "FIRST:443"},
	} {
		for name, family := range families {
			t.Run(fmt.Sprint(row.rules, "/", name, "/", row.balancer), func(t *testing.T) {
				c := clusterOf(t, row.rules, family.variables+","+row.balancer, nil)
				number := func(text string, n int) string { return strings.ReplaceAll(text, "#", fmt.Sprint(n)) }
				scheme := map[Rules]string{Current: "https://", Legacy: "http://"}[row.rules]
				for i, host := range []string{"cp1", "cp2", "w1", "e2"} {
					spell := strings.NewReplacer("SELF", number(family.inURL, i+1), "FIRST", number(family.inURL, 1)).Replace
					var mainIPs []any
					for _, ip := range family.mainIPs {
						mainIPs = append(mainIPs, number(ip, i+1))
					}
					want := map[string]any{
						"kube_apiserver_endpoint":        "https://" + spell(row.controlPlane),
						"kube_apiserver_global_endpoint": "https://" + spell(row.global),
						"etcd_access_addresses": scheme + number(family.inURL, 1) + ":2379," +
							scheme + number(family.inURL, 4) + ":2379",
						"main_ips": mainIPs,
					}
					if i >= 2 {
						want["kube_apiserver_endpoint"] = "https://" + spell(row.other)
						want["kubeadm_discovery_address"] = spell(row.joinAt)
					}
					expect(t, c, host, want)
				}
			})
		}
	}
}

func TestAllTheLegacyFacts(t *testing.T) {
	c := clusterOf(t, Legacy, `"ipv4": "10.0.0.#"`, map[string]string{"cp1": `"access_ip": "192.0.2.1"`})
	expect(t, c, "cp1", map[string]any{
		"kube_apiserver_count": 2.0, "kube_apiserver_address": "10.0.0.1", "kube_apiserver_access_address": "192.0.2.1",
		"kube_apiserver_insecure_bind_address": "127.0.0.1", "apiserver_access_port": 443.0,
		"kube_apiserver_endpoint": "https://192.0.2.1:443", "kube_apiserver_insecure_endpoint": "http://127.0.0.1:8080",
		"kube_apiserver_access_endpoint":          "https://192.0.2.1:443,https://10.0.0.2:443",
		"kube_apiserver_insecure_access_endpoint": "http://127.0.0.1:8080,http://127.0.0.1:8080",
		"etcd_address": "10.0.0.1", "etcd_access_address": "192.0.2.1",
		"etcd_peer_url": "http://192.0.2.1:2380", "etcd_client_url": "http://192.0.2.1:2379",
		"etcd_authority": "192.0.2.1:2379", "etcd_endpoint": "http://192.0.2.1:2379",
		"etcd_access_addresses": "http://192.0.2.1:2379,http://10.0.0.4:2379",
		"etcd_access_endpoint":  "http://192.0.2.1:2379",
		"etcd_member_name":      "etcd1", "etcd_proxy_member_name": "etcd-proxy1",
		"is_etcd_proxy": true, "is_etcd_master": true,
		"etcd_after_v3": true, "etcd_container_bin_dir": "/usr/local/bin/",
	})
	expect(t, c, "e2", map[string]any{
		"etcd_member_name": "etcd2", "etcd_proxy_member_name": "", "is_etcd_proxy": false,
		"etcd_authority": "127.0.0.1:2379",
	})

	flipped := `"ip": "10.0.0.#", "loadbalancer_apiserver_localhost": true,
		"etcd_multiaccess": true, "etcd_version": "v2.3.7"`
	c = clusterOf(t, Legacy, flipped, map[string]string{"cp2": `"kube_apiserver_multiaccess": false`})
	expect(t, c, "w1", map[string]any{
		"kube_apiserver_insecure_bind_address":    "10.0.0.3",
		"kube_apiserver_insecure_access_endpoint": "http://10.0.0.1:8080,http://10.0.0.2:8080",
		"etcd_access_endpoint":                    "http://10.0.0.1:2379,http://10.0.0.4:2379",
		"etcd_member_name":                        "", "is_etcd_master": false, "etcd_after_v3": false,
		"etcd_container_bin_dir": "/",
	})
	expect(t, c, "cp2", map[string]any{
		"kube_apiserver_access_endpoint":          "https://127.0.0.1:443",
		"kube_apiserver_insecure_access_endpoint": "http://10.0.0.2:8080",
	})
}

func TestAUsersOwnValuesFlowIntoEveryList(t *testing.T) {
	c := clusterOf(t, Current, `"ip": "10.0.0.#", "etcd_metrics_port": 9000`, map[string]string{
		"e2":  `"etcd_member_name": "two", "etcd_access_address": "[fd00::2]"`,
		"cp1": `"kube_apiserver_address": "10.1.1.1"`,
	})
	expect(t, c, "w1", map[string]any{
		"etcd_peer_addresses":              "etcd1=https://10.0.0.1:2380,two=https://[fd00::2]:2380",
		"etcd_events_peer_addresses":       "etcd1-events=https://10.0.0.1:2382,two-events=https://[fd00::2]:2382",
		"etcd_events_access_addresses":     "https://10.0.0.1:2383,https://[fd00::2]:2383",
		"etcd_metrics_addresses_list":      []any{"https://10.0.0.1:9000", "https://[fd00::2]:9000"},
		"first_kube_control_plane_address": "10.1.1.1",
	})
	names, err := c.EtcdNames("e2")
	if diff := cmp.Diff([]string{"10.0.0.4", "fd00::2"}, names); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestNobodyIsSentToAnUnspecifiedAddress(t *testing.T) {
	for _, everywhere := range []string{"0.0.0.0", "::"} {
		own := `"kube_apiserver_address": "` + everywhere + `", "etcd_address": "` + everywhere + `"`
		expect(t, clusterOf(t, Current, `"ip": "10.0.0.#"`, map[string]string{"cp1": own}), "w1", map[string]any{
			"kubeadm_discovery_address": "10.0.0.1:6443",
			"etcd_access_addresses":     "https://10.0.0.1:2379,https://10.0.0.4:2379",
		})
	}
}

func TestWithNoEtcdGroupTheControlPlaneIsTheMembers(t *testing.T) {
	c := clusterOf(t, Current, `"ip": "10.0.0.#"`, nil)
	c.Groups.Etcd = nil
	expect(t, c, "cp2", map[string]any{
		"etcd_peer_addresses": "etcd1=https://10.0.0.1:2380,etcd2=https://10.0.0.2:2380", "is_etcd_master": true,
	})
}

func TestOnlyASingleHostFallsBackToLoopback(t *testing.T) {
	c := clusterOf(t, Current, `"asked": true`, nil)
	c.Groups = Groups{ControlPlane: []string{"cp1"}, Cluster: []string{"cp1"}}
	expect(t, c, "cp1", map[string]any{"main_ip": "127.0.0.1"})
}

func TestRefusalsNameTheHostAndTheVariable(t *testing.T) {
	for _, row := range []struct{ host, variables, want string }{
		{"cp2", `"ip": "10.0.0.256"`, `cp2: ip is "10.0.0.256"`},
		{"e2", `"access_ip": "False"`, `e2: access_ip is "False"`},
		{"e2", `"access_ip": "10.0.0.4/24"`, `e2: access_ip is "10.0.0.4/24"`},
		{"w1", `"loadbalancer_apiserver": {"address": "lb:443"}`, `w1: loadbalancer_apiserver.address is "lb:443"`},
		{"w1", `"loadbalancer_apiserver": {}`, "w1: loadbalancer_apiserver has no address"},
		{"w1", `"kube_apiserver_port": 65536`, "w1: kube_apiserver_port is 65536"},
		{"w1", `"kube_apiserver_port": 0`, "w1: kube_apiserver_port is 0"},
		{"w1", `"ipv4_stack": false`, "w1: ipv4_stack and ipv6_stack are both false"},
		{"e2", `"ipv6_stack": true, "access_ip6": "10.0.0.4"`, "e2: access_ip6 is 10.0.0.4, which is an IPv4"},
		{"e2", `"ipv6_stack": true, "ip6": "10.0.0.4"`, "e2: ip6 is 10.0.0.4, which is an IPv4"},
		{"w1", `"etcd_version": "latest"`, `w1: etcd_version is "latest"`},
		{"e2", `"access_ip": "10.0.0.1"`, "cp1 and e2 have one etcd_access_address, 10.0.0.1 (from access_ip)"},
		{"e2", `"etcd_member_name": "etcd1"`, "cp1 and e2 have one etcd_member_name"},
		{"e2", `"etcd_member_name": "a,b"`, `e2: etcd_member_name is "a,b"`},
		{"e2", `"ip": "", "asked": true`, "e2: it has no default route"},
		{"cp2", `"ip": ""`, "cp2: its address is unknown: set ip"},
	} {
		_, err := clusterOf(t, Current, `"ip": "10.0.0.#"`, map[string]string{row.host: row.variables}).For("w1")
		if err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%s gave %v, want %s", row.variables, err, row.want)
		}
	}
	if _, err := (Cluster{}).For("w1"); err == nil || !strings.Contains(err.Error(), "kube_control_plane") {
		t.Errorf("an empty control plane gave %v", err)
	}
}
