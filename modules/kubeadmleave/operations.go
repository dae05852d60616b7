// Package kubeadmleave has the operations of the role kubeadm_leave.
//
// The named hosts and the control plane are inspected. One remaining control-plane host, the admin, then plans, and
// does all that needs the cluster. As in kubeadmendpoints, a step that changes something never fails its task, since
// the other hosts of the play would go on. It files an outcome, and after a failure the later steps do nothing.
package kubeadmleave

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/leave"
	"keelson/internal/system/kube"
	"keelson/modules/kubeadmendpoints"
	"keelson/modules/surveying"
)

// Operations are in the order in which the role runs them.
var Operations = machines(func(string) leave.Machine { return leave.ThisMachine() }).operations()

// machines returns the machine of an inventory host. Outside tests, that is the one that we run on.
type machines func(host string) leave.Machine

const prefix = "kubeadm_leave."

func (m machines) operations() []*operation.Operation {
	onController := func(verb string) operation.Spec {
		return operation.Spec{Name: prefix + verb, Place: operation.OnController}
	}
	onHost := func(verb string) operation.Spec {
		return operation.Spec{Name: prefix + verb, Place: operation.OnHost, HandlesLoss: true}
	}
	first := onController("begin")
	first.Order = operation.Begins
	return []*operation.Operation{
		operation.Define(first, begin),
		operation.Define(onHost("inspect"), m.inspect),
		operation.Define(onController("choose"), choose),
		operation.Define(onHost("plan"), m.plan),
		operation.Define(onHost("drain"), m.drain),
		operation.Define(onController("confirm"), confirm),
		operation.Define(onHost("remove_members"), m.removeMembers),
		operation.Define(onHost("retire"), m.retire),
		operation.Define(onHost("delete_nodes"), m.deleteNodes),
		operation.Define(onController("report"), report),
	}
}

type beginRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Own       struct {
		Hosts        []string      `arg:"kubeadm_leave_hosts" role:"{{ node | default([]) }}" doc:"The hosts to remove, as a list or joined by commas. Give a host's inventory name, or its Node's name when the inventory no longer has it. Patterns are refused. Defaults to C(node)."`
		Dead         bool          `arg:"kubeadm_leave_dead" role:"{{ allow_ungraceful_removal | default(false) }}" doc:"Your word that those of the named hosts that do not answer are off. A host whose kubelet or stacked etcd member is still at work is refused all the same. Defaults to C(allow_ungraceful_removal), or false."`
		BarePods     bool          `arg:"kubeadm_leave_delete_bare_pods" doc:"Whether a drain may delete pods that no controller would make again."`
		EmptyDirs    bool          `arg:"kubeadm_leave_delete_emptydir_data" doc:"Whether a drain may evict pods that have an C(emptyDir) volume, whose data is then lost."`
		DrainTimeout ansible.Limit `arg:"kubeadm_leave_drain_timeout" default:"360s" role:"{{ drain_timeout | default('360s') }}" doc:"How long to wait for each Node's pods to go, in seconds or as text such as C(6m). Defaults to C(drain_timeout), or 360 seconds."`
		DrainGrace   int           `arg:"kubeadm_leave_drain_grace_period" default:"-1" role:"{{ drain_grace_period | default(-1) }}" doc:"The seconds that an evicted pod gets to stop, or -1 for each pod's own setting. Defaults to C(drain_grace_period), or -1."`
		APITimeout   ansible.Limit `arg:"kubeadm_leave_api_timeout" default:"60s" doc:"How long to wait for an API server, or for etcd to allow a removal, in seconds or as text such as C(1m)."`
		ResetNodes   *bool         `arg:"reset_nodes"`
		HasRetries   bool          `arg:"drain_retries is set"`
		HasDelay     bool          `arg:"drain_retry_delay_seconds is set"`
	} `from:"variables" of:"target"`
}

// hostList is a reply that names the hosts for the role's next loop: those that are not in the play.
type hostList struct {
	Outside []string `json:"outside"`
}

// job is a message: the run's settings.
type job struct {
	Hosts      []string
	Drain      leave.Drain
	APITimeout time.Duration
}

// invitation is a message: the host is to be inspected.
type invitation struct {
	HasPart bool // it leaves, or is of the control plane
	Follows bool // it stays, and may have to be pointed away from a control-plane host
}

func begin(run *operation.Run, r *beginRequest) (hostList, error) {
	own, known := r.Own, slices.Concat(r.Inventory.Cluster, r.Inventory.Etcd)
	var hosts []string
	for _, name := range own.Hosts {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(hosts, name) {
			continue
		}
		if !slices.Contains(known, name) && !kube.IsDomainName(strings.ToLower(name)) {
			return hostList{}, fmt.Errorf("kubeadm_leave_hosts has %q, which is no host of the inventory and cannot "+
				"name a Node: give names, and no pattern", name)
		}
		hosts = append(hosts, name)
	}
	if hosts == nil {
		return hostList{}, errors.New("No host is named, and this role never guesses: " +
			"run it with -e kubeadm_leave_hosts=NAME,NAME")
	}
	if own.ResetNodes != nil && !*own.ResetNodes {
		run.Warnf("reset_nodes is not read. No host is reset, and one that answers is stopped and has its state set aside.")
	}
	if own.HasRetries || own.HasDelay {
		run.Warnf("drain_retries and drain_retry_delay_seconds are not read. " +
			"A drain tries again until kubeadm_leave_drain_timeout.")
	}
	consent := leave.Consent{Dead: own.Dead, BarePods: own.BarePods, EmptyDirs: own.EmptyDirs}
	drain := leave.Drain{Consent: consent, Limit: own.DrainTimeout.Value(), Grace: own.DrainGrace}
	run.Send(operation.Everyone, job{Hosts: hosts, Drain: drain, APITimeout: own.APITimeout.Value()})
	invited := slices.Concat(hosts, operation.Without(r.Inventory.ControlPlane, hosts))
	withPart := len(invited)
	workers := operation.Without(r.Inventory.Cluster, r.Inventory.ControlPlane)
	onlyWorkersLeave := len(operation.Without(hosts, workers)) == 0
	if !onlyWorkersLeave {
		invited = append(invited, operation.Without(workers, hosts)...)
	}
	for i, host := range invited {
		run.Send(host, invitation{HasPart: i < withPart, Follows: i >= len(hosts) && !onlyWorkersLeave})
	}
	return hostList{operation.Without(invited, r.Inventory.Batch)}, nil
}

type inspectRequest struct {
	Inventory  operation.Inventory `from:"inventory"`
	Invitation invitation          `from:"mail"`
	surveying.Addressed
	surveying.Placed
	Own struct {
		NodeName         string  `arg:"kubeadm_leave_node_name" role:"{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}" doc:"The name of a host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name. When C(kube_override_hostname) is empty, it is the name in the certificate of the host's kubelet."`
		OverrideHostname *string `arg:"kube_override_hostname"`
	} `from:"variables" of:"target"`
}

// finding is a message: a host as the inventory has it, and what it said.
type finding struct{ leave.Leaver }

// Entry is for [survey.Complete].
func (f *finding) Entry() *survey.Host { return &f.Host.Host }

// at returns the target's machine, with the inventory's folders.
func (m machines) at(run *operation.Run, placed surveying.Placed) leave.Machine {
	machine := m(run.Host)
	machine.Layout = placed.Layout(machine.Layout)
	return machine
}

func (m machines) inspect(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
	machine := m.at(run, r.Placed)
	if r.Invitation.Follows {
		run.Send(run.Host, kubeadmendpoints.FindObstacles(run, machine.Machine))
	}
	if !r.Invitation.HasPart {
		return operation.Reply{}, nil
	}
	found := finding{leave.Leaver{
		Name: run.Host, Node: strings.ToLower(run.Host),
		InInventory:  slices.Contains(r.Inventory.Cluster, run.Host),
		ControlPlane: slices.Contains(r.Inventory.ControlPlane, run.Host),
		Host:         machine.Inspect(context.Background(), r.Take(run, machine.Machine.Machine, leave.Sections())),
	}}
	if found.InInventory {
		found.Node = match.NodeName(run.Host, r.Own.NodeName, r.Own.OverrideHostname)
	} else { // its variables are only those of the group "all", and the machine that answered may be any
		found.Host.Addresses, found.Host.MachineID = survey.Addresses{}, ""
	}
	run.Send(run.Host, found)
	return operation.Reply{}, nil
}
