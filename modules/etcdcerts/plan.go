package etcdcerts

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
)

var plan = operation.Define(operation.Spec{Name: "etcd_certs.plan", Place: operation.OnController}, runPlan)

type planRequest struct{ survey }

// planReply tells the role's tasks which hosts to go to.
type planReply struct {
	HasWork        bool     `json:"has_work"`      // if not, what each host's inspection said is its outcome
	InspectLater   []string `json:"inspect_later"` // when there are any, the plan has to be made again
	Issuing        []turn   `json:"issuing"`
	InstallOutside []turn   `json:"install_outside"`
	Announce       []string `json:"announce"`     // the members outside the play whose secrets change
	SameSecrets    []string `json:"same_secrets"` // the hosts that change, and notify no handler
}

func newPlanReply() planReply {
	return planReply{
		InspectLater: []string{}, Issuing: []turn{}, InstallOutside: []turn{},
		Announce: []string{}, SameSecrets: []string{},
	}
}

func runPlan(run *operation.Run, r *planRequest) (*planReply, error) {
	reply := new(newPlanReply())
	if r.Job.NotOurs != "" {
		return reply, nil
	}
	planned, err := r.makePlan(run, etcdcerts.Steady, nil)
	// Under "serial", a first install must see the hosts of later batches before it makes a CA.
	if uninspected, ok := errors.AsType[*etcdcerts.UninspectedError](err); ok {
		later := operation.Without(r.Inventory.Play, slices.Concat(r.Inventory.Batch, r.Job.Outside))
		if len(operation.Without(uninspected.Hosts, later)) == 0 {
			reply.HasWork, reply.InspectLater = true, uninspected.Hosts
			return reply, nil
		}
	}
	if err != nil {
		return nil, err // a reply would be shown beside the message
	}
	return new(r.tell(run, planned)), nil
}

// tell sends each host its part of a plan.
func (r *planRequest) tell(run *operation.Run, planned *etcdcerts.Plan) planReply {
	reply := newPlanReply()
	overview := overviewOf(run, planned, r.Job)
	run.Send(operation.Everyone, overview)
	if departed := overview.Statistic.Departed; len(departed) > 0 {
		run.Warnf("%d files belong to no host that should have them there, and to no client in etcd_certs_clients of %s: "+
			"set etcd_certs_prune to remove %s, from %s", len(departed), r.Job.Members[0], strings.Join(departed, ", "),
			strings.Join(slices.Sorted(maps.Keys(planned.Departed)), ", "))
	}
	r.tellHosts(run, planned, &reply)
	if planned.Issuer != "" && !run.Check {
		reply.Issuing = r.tellIssuer(run, planned)
	}
	return reply
}

func (r *planRequest) makePlan(run *operation.Run, goal etcdcerts.Stage, markedCA *string) (*etcdcerts.Plan, error) {
	request, err := r.request(run)
	if err != nil {
		return nil, err
	}
	if request.Goal = goal; goal != etcdcerts.Steady {
		request.CreateCA, request.MarkedCA = r.Job.MayReplaceCA, markedCA
	}
	planned, err := etcdcerts.NewPlan(request)
	if err != nil {
		return nil, err
	}
	warnOf(run.Task, planned)
	if silent := request.SilentMembers(); len(silent) > 0 {
		run.Warnf("these members did not answer, and will be brought up to date by a later run: %s",
			strings.Join(silent, ", "))
	}
	// These have no task of their own that could fail.
	for _, host := range operation.Without(planned.FailedHosts(), r.Inventory.Batch) {
		run.Warnf("%v", planned.Failure(host))
	}
	return planned, nil
}

func (r *planRequest) tellHosts(run *operation.Run, planned *etcdcerts.Plan, reply *planReply) {
	for _, host := range slices.Sorted(maps.Keys(r.Findings)) {
		found, installer := r.Findings[host], onhost.InstallName
		result := outcomeOf(run, host, planned, found)
		if result.Changed || result.Failed || found.History.Unannounced || result.Serial != found.Files.NodeSerial(host) {
			reply.HasWork = true
		}
		if slices.Contains(r.Job.Outside, host) {
			installer = installOutsideName
			result.Refusal = operation.Refusal{} // it would fail the whole batch, and was warned of
			if result.Changed && (r.Job.isMember(host) || !slices.Contains(r.Inventory.Cluster, host)) {
				reply.InstallOutside = append(reply.InstallOutside, turn{installer, host, "install on " + host})
			}
			if result.SecretChanged && r.Job.isMember(host) {
				reply.Announce = append(reply.Announce, host)
			}
		}
		result = result.After(found.History)
		if result.Changed && !result.SecretChanged {
			reply.SameSecrets = append(reply.SameSecrets, host)
		}
		if result.Changed && !run.Check {
			run.Send(host, result)
			run.Answer(installer, host, nil)
			continue
		}
		if found.History.Unannounced && installer == onhost.InstallName && r.Job.Kind == onhost.Converging {
			result.Changed = true // only a change notifies a handler
		}
		run.Answer(installer, host, result)
	}
}

func outcomeOf(run *operation.Run, host string, planned *etcdcerts.Plan, found onhost.Finding) onhost.Outcome {
	isWrite := func(c etcdcerts.Change) bool { return c.Action == etcdcerts.Write }
	result := onhost.Outcome{
		Changed: len(planned.Changes[host]) > 0, SecretChanged: slices.ContainsFunc(planned.Changes[host], isWrite),
		Changes: changesOn(host, planned), Departed: planned.Departed[host], Serial: planned.Serials[host],
	}
	if err := planned.Failure(host); err != nil {
		result.Refusal = operation.Refuse(err)
	}
	if run.Diff {
		for _, diff := range planned.Diffs(host, found.Files) {
			result.Diff = append(result.Diff,
				ansible.Diff{BeforeHeader: diff.File, AfterHeader: diff.File, Before: diff.Before, After: diff.After})
		}
	}
	return result
}

// tellIssuer returns the turns in which other hosts send it the keys that it lacks, and then its own.
func (r *planRequest) tellIssuer(run *operation.Run, planned *etcdcerts.Plan) []turn {
	order := workOrder{Plan: planned, SealingKeys: map[string]string{}}
	for host := range planned.Changes {
		order.SealingKeys[host] = r.Findings[host].SealingKey
	}
	run.Send(planned.Issuer, order)
	sources := operation.Without(slices.Sorted(maps.Keys(planned.Keys)), []string{planned.Issuer})
	for _, host := range sources {
		run.Send(host, collection{planned.Keys[host], planned.Issuer, r.Findings[planned.Issuer].SealingKey})
	}
	issuing := turn{issueName, planned.Issuer, "issue on " + planned.Issuer}
	return append(turnsOf(collectName, "collect keys from", sources), issuing)
}
