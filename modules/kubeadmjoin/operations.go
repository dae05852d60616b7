package kubeadmjoin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/join"
	"keelson/internal/job/join/carry"
	"keelson/internal/system/kubeadm"
	"keelson/modules/endpointfacts"
)

// Job does the joins, and Operations are all that the role has.
var Job, Operations = machines(thisMachine).define()

// Every host is inspected in a task of its own, and a converged run ends there. The job goes on with the others.
func (m machines) define() (*runner.Definition, []*operation.Operation) {
	onController := func(verb string) operation.Spec {
		return operation.Spec{Name: "kubeadm_join." + verb, Place: operation.OnController}
	}
	// These go to their host only when there is work.
	onHostIfNeeded := func(verb string) operation.Spec {
		return operation.Spec{Name: "kubeadm_join." + verb, Place: operation.OnController, HandlesLoss: true}
	}
	steps := joining{
		locate:        endpointfacts.DefineLocate("kubeadm_join.locate", operation.Follows),
		grant:         operation.Define(onHostIfNeeded("grant"), m.grant),
		gatherFiles:   operation.Define(onHostIfNeeded("gather_files"), m.gatherFiles),
		updateMembers: operation.Define(onHostIfNeeded("update_members"), m.updateMembers),
		gatherProxy:   operation.Define(onHostIfNeeded("gather_proxy"), m.gatherProxy),
		takeProxy:     operation.Define(onHostIfNeeded("take_proxy"), m.takeProxy),
		join:          operation.Define(onHostIfNeeded("join"), m.joinHost),
		revoke:        operation.Define(onHostIfNeeded("revoke"), m.revoke),
		mark:          operation.Define(onHostIfNeeded("mark"), m.mark),
	}
	spec := runner.Spec{Name: "kubeadm_join", IsPart: true, WaitsFor: []string{"etcd_restore"}}
	job := runner.Define(spec, steps.joinAll)
	return job, []*operation.Operation{
		operation.Define(
			operation.Spec{Name: "kubeadm_join.begin", Place: operation.OnController, Order: operation.Begins}, begin),
		operation.Define(onHostIfNeeded("publish_known"), publishKnown),
		operation.Define(operation.Spec{Name: publishAndInspectName, Place: operation.OnHost}, m.publishAndInspect),
		operation.Define(operation.Spec{Name: inspectName, Place: operation.OnHost}, m.inspect),
		operation.Define(onController("find_work"), findWork),
		operation.Define(onController("read_settings"), readSettings),
		job.Begin, steps.locate, steps.grant, steps.gatherFiles, steps.updateMembers,
		steps.gatherProxy, steps.takeProxy, steps.join, steps.revoke, steps.mark,
		operation.Define(onController("report_marks"), reportMarks),
		operation.Define(onController("plan_proxies"), planProxies),
		operation.Define(onHostIfNeeded("follow_proxy"), m.followProxy),
		operation.Define(onController("sum_up"), sumUp),
	}
}

// joinedStatistic lists the hosts that the run joined.
const joinedStatistic = "kubeadm_join_joined"

// batch is a message for everyone: the hosts with which the role began.
type batch []string

type beginRequest struct {
	Inventory operation.Inventory `from:"inventory"`
}

func begin(run *operation.Run, r *beginRequest) (operation.Reply, error) {
	run.Send(operation.Everyone, batch(r.Inventory.Batch))
	run.AddToStatistic(joinedStatistic)
	return operation.Reply{}, nil
}

type inspectRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Own       nodeSettings        `from:"variables" of:"target"`
}

type inspectReply struct {
	result
	HasWork bool   `json:"has_work"`
	Needs   string `json:"needs,omitempty"` // the work, in a sentence
}

// pending is a message: the host has to join, or to be repaired.
type pending struct {
	SealKey  string // empty in check mode
	Hostname string
	Lacks    []string // what its manifests mount
}

// inspect finds the host's state. It is all that a host needs that has joined, and has its labels and taints.
func (m machines) inspect(run *operation.Run, r *inspectRequest) (inspectReply, error) {
	arguments := r.Own.args(run.Host, r.Inventory)
	var reply inspectReply
	options, err := r.Own.options(run, arguments, m(run.Host, kubeadm.Command{}))
	if err != nil {
		return reply, err
	}
	if run.IsAhead && options.ReadyTimeout > 0 {
		return reply, errors.New("check mode would not wait for the Node")
	} else if run.IsAhead {
		options.APITimeout = 0 // the certificates, which wait for this, may be why no API server answers
	}
	run.Send(run.Host, survey.Host{MachineID: survey.On(options.Machine).ID()})
	marks, warnings, err := r.Own.Kept()
	if err != nil {
		return reply, err
	}
	needsProxy := lacksProxy(options)
	if needsProxy {
		options.KubeletServer = "" // it is pointed there once it has one
	}
	report, err := join.Inspect(context.Background(), options)
	report.Warnings = append(report.Warnings, warnings...)
	if reply.result = present(run.Task, report); err != nil {
		return reply, err
	}
	if reply.Changed {
		run.Send(run.Host, upkeep(reply.Actions))
	}
	inspectProxy(run, options.Machine, r.Own.roster(r.Inventory, nil), report.State)
	if needsProxy {
		if err := askForProxy(run, options.Layout, report.State); err != nil {
			return reply, err
		}
		reply.HasWork, reply.Needs = true, run.Host+" has no local proxy"
	}
	if report.State == join.Joined {
		if missing := marks.MissingFrom(report.Node); !missing.IsEmpty() {
			run.Send(run.Host, markOrder{Node: report.NodeName, Marks: missing})
			reply.HasWork, reply.Needs = true, run.Host+" is to get "+describeMarks(missing)
		}
		return reply, nil
	}
	message := pending{Hostname: options.Hostname}
	if message.SealKey, err = sealKeyOf(run, options.Layout); err != nil {
		return reply, err
	}
	if message.Lacks, err = carry.Lacking(options.Layout); err != nil {
		return reply, err
	}
	run.Send(run.Host, message)
	work := map[join.State]string{join.NotJoined: "join", join.HalfJoined: "be repaired"}[report.State]
	reply.HasWork, reply.Needs = true, fmt.Sprintf("%s is to %s: %s", run.Host, work, report.Reason)
	return reply, nil
}

type findWorkRequest struct {
	publications
	Entries   map[string]survey.Host `from:"all mail"`
	Pending   map[string]pending     `from:"all mail"`
	Marks     map[string]markOrder   `from:"all mail"`
	Wanting   map[string]wantsProxy  `from:"all mail"`
	Proxies   map[string]hasProxy    `from:"all mail"`
	Inventory operation.Inventory    `from:"inventory"`
}

type findWorkReply struct {
	waitingFacts
	HasWork          bool `json:"has_work"` // on any host
	ProxiesMayChange bool `json:"proxies_may_change"`
}

func findWork(_ *operation.Run, r *findWorkRequest) (findWorkReply, error) {
	if _, err := survey.Complete(r.Inventory.Batch, r.Entries); err != nil {
		return findWorkReply{}, err
	}
	reply := findWorkReply{waitingFacts: r.waiting(), HasWork: len(r.Pending)+len(r.Marks)+len(r.Wanting) > 0}
	for _, host := range r.Inventory.Batch {
		_, joins := r.Pending[host]
		if r.Proxies[host].IsStale || joins && slices.Contains(r.Inventory.ControlPlane, host) {
			reply.ProxiesMayChange = true
		}
	}
	return reply, nil
}

type settingsRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Pending   pending             `from:"mail"`
	Own       joinSettings        `from:"variables" of:"target"`
	Others    unhonouredSettings  `from:"variables" of:"target"`
}

// recipient is a message: the credentials that a host needs, and the key to seal them to.
type recipient struct {
	SealKey             string
	NeedsToken          bool
	NeedsCertificateKey bool
	Taker               carry.Taker
	Limit               time.Duration // of its join
}

// readSettings reads all of a joining host's settings, so that a mistake shows before credentials are made.
func readSettings(run *operation.Run, r *settingsRequest) (operation.Reply, error) {
	isControlPlane := slices.Contains(r.Inventory.ControlPlane, run.Host)
	for _, warning := range r.Others.warnings(run.Host, r.Inventory, &r.Own) {
		run.Warnf("%s", warning)
	}
	run.Send(run.Host, recipient{
		SealKey:             r.Pending.SealKey,
		Limit:               r.Own.Timeout.Value(),
		NeedsToken:          r.Own.Token == "",
		NeedsCertificateKey: isControlPlane && !r.Own.ExternalCA,
		Taker: carry.Taker{
			Names: []string{run.Host, r.Pending.Hostname, r.Own.AdvertiseAddress}, Lacks: r.Pending.Lacks,
		},
	})
	return operation.Reply{}, nil
}
