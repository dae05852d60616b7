package endpoints

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestOnlyWhatCannotBeMeantIsRefused(t *testing.T) {
	const balancer = `"loadbalancer_apiserver": {"address": "0.0.0.0"}`
	for given, want := range map[string]string{
		`"variables": {"ip": "127.0.1.l"}`:         `a: ip is "127.0.1.l"`,
		`"variables": {"access_ip": " 10.0.0.1O"}`: `a: access_ip is "10.0.0.1O"`,
		`"variables": {"ip": "l0.0.0.x"}`:          `a: ip is "l0.0.0.x"`,
		`"variables": {"ip": "0.0.0.0"}`:           "a: ip is 0.0.0.0",
		`"variables": {"ip6": "[::]"}`:             "a: ip6 is ::",
		`"variables": {` + balancer + `}`:          "a: loadbalancer_apiserver.address is 0.0.0.0",
		`"own": {"etcd_address": "10.0.0.l"}`:      "a: etcd_address is",

		`"variables": {"ip": "10.0.0.1.nip.io", "access_ip": "1.2.3.io"}`:                 "<nil>",
		`"variables": {"ip": "10.0.1.k8s", "access_ip": "node1"}`:                         "<nil>",
		`"variables": {"kube_apiserver_bind_address": "::"}`:                              "<nil>",
		`"own": {"etcd_address": "0.0.0.0", "kube_apiserver_address": "0.0.0.0"}`:         "<nil>",
		`"variables": {"apiserver_loadbalancer_domain_name": "lb.test",` + balancer + `}`: "<nil>",
	} {
		var host Inputs
		if err := json.Unmarshal([]byte("{"+given+"}"), &host); err != nil {
			t.Fatal(err)
		}
		host.Route.IPv4 = "192.0.2.1"
		groups := Groups{ControlPlane: []string{"a"}}
		_, err := Cluster{Rules: Current, Groups: groups, Hosts: map[string]Inputs{"a": host}}.For("a")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
}
