// Package clusterstatus has the operations of the role cluster_status. The work is in internal/job/status.
package clusterstatus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/job/kubecerts"
	"keelson/internal/job/status"
	"keelson/modules/etcdhosts"
	"keelson/modules/nodemarks"
	"keelson/modules/surveying"
)

// Operations are in the order in which the role runs them.
var Operations = []*operation.Operation{prepare, inspectOn(thisMachine), report}

func thisMachine() status.Machine {
	return status.Machine{ControlPlaneHost: kubecerts.ThisHost(""), KubeletPort: "10250"}
}

var prepare = operation.Define(
	operation.Spec{Name: "cluster_status.prepare", Place: operation.OnController, Order: operation.Begins}, runPrepare)

type prepareRequest struct {
	Given struct {
		HasEtcdGroup bool     `arg:"has_etcd_group"`
		Wanted       []string `arg:"wanted"` // the play's hosts, with those that have failed earlier
	} `from:"task"`
	Inventory operation.Inventory        `from:"inventory"`
	Own       thresholds                 `from:"variables" of:"target"`
	Hosts     map[string]hostSettings    `from:"variables" of:"etcd,cluster"`
	Members   map[string]etcdhosts.Units `from:"variables" of:"etcd"`
	Servers   map[string]serversSettings `from:"variables" of:"control_plane"`
}

type thresholds struct {
	WarnDays         int `arg:"cluster_status_warn_days" default:"30" doc:"A certificate that ends within this many days is a finding."`
	WarnQuotaPercent int `arg:"cluster_status_warn_quota_percent" default:"80" doc:"An etcd database that fills this share of its quota is a finding."`
}

type hostSettings struct {
	EtcdCertDir    string `arg:"cluster_status_etcd_cert_dir" default:"/etc/ssl/etcd/ssl" role:"{{ etcd_certs_dir | default(etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl')) }}" doc:"The directory of an external etcd's certificates. By default C(etcd_certs_dir), else C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl)."`
	HasEvents      bool   `arg:"cluster_status_etcd_events" role:"{{ etcd_certs_events_cluster | default(etcd_events_cluster_enabled | default(false)) }}" doc:"Whether the members also run etcd-events. By default C(etcd_certs_events_cluster), else C(etcd_events_cluster_enabled)."`
	HTTPPort       int    `arg:"cluster_status_etcd_http_port" role:"{{ etcd_certs_http_port | default(0) }}" doc:"The port of an external etcd's C(--listen-client-http-urls), where its quota is read. By default C(etcd_certs_http_port)."`
	EventsHTTPPort int    `arg:"cluster_status_etcd_events_http_port" role:"{{ etcd_certs_events_http_port | default(0) }}" doc:"The port of C(--listen-client-http-urls) for etcd-events, if it has that flag. By default C(etcd_certs_events_http_port)."`
	CertManagement string `arg:"cert_management"`

	NodeName         string  `arg:"kubeadm_join_node_name"`
	OverrideHostname *string `arg:"kube_override_hostname"`
}

type serversSettings struct {
	Names []string `arg:"cluster_status_apiserver_names" role:"{{ kubeadm_certs_apiserver_names | default([supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list) }}" doc:"The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(kubeadm_certs_apiserver_names), else C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address)."`
}

type prepareReply struct {
	Outside []string `json:"outside"` // the hosts that are inspected by delegation
}

func runPrepare(run *operation.Run, r *prepareRequest) (prepareReply, error) {
	inventory := r.Inventory
	switch percent := r.Own.WarnQuotaPercent; {
	case len(inventory.ControlPlane) == 0:
		return prepareReply{}, errors.New("the control-plane group is empty: put a host in kube_control_plane, " +
			"or name your group in keelson_control_plane_group")
	case r.Own.WarnDays < 0 || r.Own.WarnDays > kubecerts.MostDays:
		return prepareReply{}, fmt.Errorf("cluster_status_warn_days is %d: give a number from 0 to %d",
			r.Own.WarnDays, kubecerts.MostDays)
	case percent < 1 || percent > 100:
		return prepareReply{}, fmt.Errorf("cluster_status_warn_quota_percent is %d: give a number from 1 to 100", percent)
	}
	survey := status.Survey{
		Nodes: inventory.Cluster, ControlPlane: inventory.ControlPlane, NodeNames: map[string]string{},
		ExtraNames: map[string][]string{}, WarnDays: r.Own.WarnDays, WarnQuotaPercent: r.Own.WarnQuotaPercent,
	}
	if r.Given.HasEtcdGroup {
		survey.Members = inventory.Etcd
	}
	for host, settings := range r.Servers {
		survey.ExtraNames[host] = strings.Fields(strings.Join(settings.Names, " "))
	}
	onlyMembers := operation.Without(inventory.Etcd, inventory.Cluster)
	for host, settings := range r.Hosts {
		survey.NodeNames[host] = match.NodeName(host, settings.NodeName, settings.OverrideHostname)
		run.Send(host, status.Order{
			Units: r.Members[host].All(settings.HasEvents), IsNode: !slices.Contains(onlyMembers, host),
			IsControlPlane: slices.Contains(inventory.ControlPlane, host), IsMember: slices.Contains(survey.Members, host),
			TaintsOfPart: nodemarks.TaintsOfPart(host, inventory),
			EtcdCertDir:  settings.EtcdCertDir, EtcdIsOurs: cmp.Or(settings.CertManagement, "script") == "script",
			HasEvents: settings.HasEvents, HTTPPort: settings.HTTPPort, EventsHTTPPort: settings.EventsHTTPPort,
		})
	}
	// Only these can say anything of etcd and the Nodes, so they are asked under --limit too.
	outside := slices.Concat(inventory.Etcd, inventory.ControlPlane, operation.Without(r.Given.Wanted, inventory.Play))
	slices.Sort(outside)
	outside = operation.Without(slices.Compact(outside), inventory.Batch)
	isUnknown := func(host string) bool { _, isKnown := r.Hosts[host]; return !isKnown }
	survey.Invited = slices.DeleteFunc(slices.Concat(inventory.Batch, outside), isUnknown)
	run.Send(operation.Everyone, survey)
	return prepareReply{outside}, nil
}

type inspectRequest struct {
	surveying.Addressed
	surveying.Placed
	Order status.Order    `from:"mail"`
	Marks nodemarks.Known `from:"known variables" of:"target"`
}

// inspectOn returns the operation that asks one host for all that it can see. It never fails.
func inspectOn(thisMachine func() status.Machine) *operation.Operation {
	spec := operation.Spec{Name: "cluster_status.inspect", Place: operation.OnHost, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
		machine := thisMachine()
		machine.Layout = r.Layout(machine.Layout)
		entry := r.Take(run, machine.Machine, r.Order.Sections(machine.Layout.Manifest("etcd")))
		host := machine.Inspect(context.Background(), r.Order, entry)
		if r.Order.IsNode && run.Loss == "" {
			var err error
			host.Marks.Kept, _, err = r.Marks.Kept() // the join warns of what it ignores
			host.Note(err)
			host.Marks.AtJoin = r.Marks.AtJoin(r.Order.TaintsOfPart)
			if unknown := strings.Join(r.Marks.Unknown, ", "); unknown != "" {
				host.Unchecked = append(host.Unchecked, unknown+", which cannot be evaluated in this play")
			}
		}
		run.Send(run.Host, host)
		return operation.Reply{}, nil
	})
}
