package kubeadmendpoints

import (
	"cmp"
	"fmt"

	"keelson/internal/base/ansible"
	"keelson/internal/base/pki"
	"keelson/internal/engine/match"
)

// Settings are a part of the request of each job that has the endpoints follow.
type Settings struct {
	Endpoints struct {
		Departed []string      `arg:"kubeadm_endpoints_departed" doc:"Addresses or DNS names of control-plane hosts that have left. It is needed only for a host whose Node was deleted by something other than C(kubeadm_leave), since its address then looks like a load balancer's."`
		Timeout  ansible.Limit `arg:"kubeadm_endpoints_timeout" default:"180s" doc:"How long to wait for each API server, in seconds or as text such as C(3m)."`
	} `from:"variables" of:"target"`
	NodeNames map[string]struct {
		Name string `arg:"kubeadm_endpoints_node_name" role:"{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}" doc:"The name of a control-plane host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name."`
		// Another job lacks this role's defaults, and so needs what they inherit.
		AtJoin   string `arg:"kubeadm_join_node_name"`
		Override string `arg:"kube_override_hostname"`
	} `from:"variables" of:"control_plane"`
}

func (s Settings) check() error {
	for _, name := range s.Endpoints.Departed {
		if _, isName := pki.CanonicalName(name); !isName {
			return fmt.Errorf("kubeadm_endpoints_departed has %q: give an address or a DNS name, with no port", name)
		}
	}
	return nil
}

func (s Settings) nodeName(host string) string {
	own := s.NodeNames[host]
	return match.NodeName(host, cmp.Or(own.Name, own.AtJoin, own.Override), nil)
}

// Leaving is what kubeadm_leave says of the hosts that it removes.
type Leaving struct {
	Hosts []string // their inventory names
	Dead  []string
	Names []string // the Nodes' names and the addresses of those of the control plane
}
