// Package kubeadmcerts has the operations of the role kubeadm_certs. The work is in internal/job/kubecerts.
package kubeadmcerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/kubecerts"
	"keelson/modules/hold"
	"keelson/modules/surveying"
)

// Operations are in the order in which the role runs them.
var Operations = role{kubecerts.ThisHost}.operations()

// role holds the way to the host, which tests replace.
type role struct {
	host func(binDir string) kubecerts.ControlPlaneHost
}

func (r role) operations() []*operation.Operation {
	onController := func(verb string, order operation.Order) operation.Spec {
		return operation.Spec{Name: "kubeadm_certs." + verb, Place: operation.OnController, Order: order}
	}
	onHost := func(verb string) operation.Spec {
		return operation.Spec{Name: "kubeadm_certs." + verb, Place: operation.OnHost, HandlesLoss: true}
	}
	return []*operation.Operation{
		operation.Define(onController("prepare", operation.Begins), prepare),
		operation.Define(onHost("inspect"), r.inspect),
		operation.Define(onController("plan", operation.Follows), plan),
		operation.Define(onHost("renew_expired"), r.renewExpired),
		operation.Define(onHost("revive"), r.revive),
		operation.Define(onHost("renew"), r.renew),
		operation.Define(onHost("store_names"), r.storeNames),
		operation.Define(onController("report", operation.Follows), report),
	}
}

// settings are one host's variables, and a message for that host.
type settings struct {
	hold.Settings
	BinDir     string   `arg:"kubeadm_certs_bin_dir" default:"/usr/local/bin" role:"{{ kubeadm_join_bin_dir | default(bin_dir | default('/usr/local/bin')) }}" doc:"The folder that holds kubeadm. By default C(kubeadm_join_bin_dir), else C(bin_dir), else the first of C(/usr/local/bin), C(/usr/bin) and C(/opt/bin) that does."`
	RenewDays  int      `arg:"kubeadm_certs_renew_days" default:"30" doc:"A certificate that ends within this many days is renewed."`
	Validity   string   `arg:"kubeadm_certs_validity" role:"{{ kube_cert_validity_period | default('') }}" doc:"How long a new certificate lasts, in hours, such as C(8760h). It needs kubeadm 1.31. By default C(kube_cert_validity_period), else what the ConfigMap C(kubeadm-config) says, else a year."`
	Names      []string `arg:"kubeadm_certs_apiserver_names" role:"{{ [supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list }}" doc:"The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address)."`
	ExternalCA bool     `arg:"kubeadm_certs_external_ca" role:"{{ kube_external_ca_mode | default(false) }}" doc:"Whether another CA issues the certificates, so that the role only reports. By default C(kube_external_ca_mode). A host that lacks the CA's key is treated so in any case."`
	Timeout    int      `arg:"kubeadm_certs_restart_timeout" default:"240" doc:"Seconds to wait for each restarted pod to be healthy, and before that for the other API servers to be ready."`
	surveying.Folders
	kubespraysSettings
}

func (s settings) limit() time.Duration { return time.Duration(s.Timeout) * time.Second }

func (s settings) validity() time.Duration {
	validity, _ := time.ParseDuration(s.Validity) // it has been checked, and is zero when empty
	return validity
}

func (s *settings) check() error {
	const longestTimeout = 24 * 60 * 60
	switch {
	case s.RenewDays < 0 || s.RenewDays > kubecerts.MostDays:
		return fmt.Errorf("kubeadm_certs_renew_days is %d: give a number from 0 to %d", s.RenewDays, kubecerts.MostDays)
	case s.Timeout < 1 || s.Timeout > longestTimeout:
		return fmt.Errorf("kubeadm_certs_restart_timeout is %d: give seconds, from 1 to %d", s.Timeout, longestTimeout)
	case s.Validity != "" && s.validity() < time.Hour:
		return fmt.Errorf("kubeadm_certs_validity is %q: give an hour or more, in hours, such as 8760h", s.Validity)
	}
	// A survey's answer is one string, and may have spaces or a name on each line.
	s.Names = strings.Fields(strings.Join(s.Names, " "))
	for _, name := range s.Names {
		if _, ok := pki.CanonicalName(name); !ok {
			return fmt.Errorf("%q, in kubeadm_certs_apiserver_names, cannot go into a certificate: "+
				"give an IP address, or a DNS name in ASCII", name)
		}
	}
	return nil
}

type prepareRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Hosts     map[string]settings `from:"variables" of:"control_plane"`
}

type prepareReply struct {
	Outside []string `json:"outside"` // the hosts that are only looked at, so that their API servers are known
}

func prepare(run *operation.Run, r *prepareRequest) (prepareReply, error) {
	if len(r.Inventory.ControlPlane) == 0 {
		return prepareReply{}, errors.New("the control-plane group is empty: put a host in kube_control_plane, " +
			"or name your group in keelson_control_plane_group")
	}
	for _, host := range r.Inventory.ControlPlane {
		own := r.Hosts[host]
		if err := own.check(); err != nil {
			return prepareReply{}, fmt.Errorf("%s: %w", host, err)
		}
		run.Send(host, own)
	}
	return prepareReply{operation.Without(r.Inventory.ControlPlane, r.Inventory.Batch)}, nil
}

// finding is a message from each control-plane host.
type finding struct {
	survey.Host
	State  *kubecerts.State  // nil where the entry is not whole, and for a host that has not joined
	Names  []string          // those that its API server's certificate must cover
	Stored *kubecerts.Stored // nil when its API server did not say

	IsKubesprays bool
}

type inspectRequest struct {
	surveying.Addressed
	Settings settings `from:"mail"`
}

func (r role) hostWith(s settings) kubecerts.ControlPlaneHost {
	host := r.host(s.BinDir)
	host.Layout = surveying.Placed{Folders: s.Folders}.Layout(host.Layout)
	return host
}

// inspect never fails, so that the hosts that can be renewed are. The report fails for the others.
func (r role) inspect(run *operation.Run, request *inspectRequest) (operation.Reply, error) {
	ctx, host := context.Background(), r.hostWith(request.Settings)
	found := finding{Host: request.Take(run, host.Machine, survey.Sections{ControlPlane: true})}
	if addresses := found.Addresses; found.APIServer != nil {
		if unknown := addresses.Unknown + addresses.Mistake; unknown != "" {
			found.Note(errors.New(unknown))
		}
		found.Names = slices.Concat(addresses.API, addresses.Balancer, request.Settings.Names)
	}
	if found.APIServer != nil && found.Unknown() == "" {
		var err error
		found.State, err = host.ReadState(ctx)
		found.Note(err)
	}
	found.IsKubesprays = run.Loss == "" && isKubesprays(host)
	if found.IsReady {
		found.Stored, _ = host.ReadStored(ctx) // an expired admin.conf is refused, and is renewed without it
	}
	run.Send(run.Host, found)
	return operation.Reply{}, nil
}
