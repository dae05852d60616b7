package etcdrestore

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdrestore"
	"keelson/modules/etcdhosts"
	"keelson/modules/nodemarks"
	"keelson/modules/steps"
)

var plan = operation.Define(operation.Spec{Name: role + ".plan", Place: operation.OnController}, runPlan)

type planRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Findings  map[string]finding  `from:"all mail"`
}

type planReply struct {
	Steps     []string     `json:"steps"` // every label, in order
	Checks    []steps.Item `json:"checks"`
	Restoring []steps.Item `json:"restoring"`
	Last      []steps.Item `json:"last"`
	Summary   string       `json:"summary"`
}

func runPlan(run *operation.Run, r *planRequest) (planReply, error) {
	reply := planReply{Steps: []string{}, Checks: []steps.Item{}, Restoring: []steps.Item{}, Last: []steps.Item{}}
	request, source, err := r.request()
	var planned *etcdrestore.Plan
	if err == nil {
		planned, err = etcdrestore.NewPlan(request)
	}
	switch {
	case err != nil:
		return reply, fmt.Errorf("Nothing was changed: %w", err)
	case planned.IsDone:
		reply.Summary = "The cluster was restored from this snapshot before, and has a quorum, so nothing was changed. " +
			"To go back to the snapshot once more, add -e etcd_restore_again=true."
		run.Warnf("%s", reply.Summary)
		return reply, nil
	}
	for _, warning := range planned.Warnings {
		run.Warnf("%s", warning)
	}
	all, count := program{Steps: map[int]etcdrestore.Step{}}, 0
	switch isUnconfirmed := !r.Job.Confirm && !run.Check; {
	case planned.Loss == "" && (isUnconfirmed || run.Check):
		reply.Summary = "An earlier run has put the restored data in place. To finish that restore, which loses nothing " +
			"more, add -e etcd_restore_confirm=true."
		if isUnconfirmed {
			return reply, errors.New("Nothing was changed. " + reply.Summary)
		}
	case isUnconfirmed: // the checks run all the same, so that the user learns what else stands in the way
		all.Unconfirmed = fmt.Sprintf("Nothing was changed. A restore stops the control plane, and loses %s. "+
			"To go ahead, add -e etcd_restore_confirm=true", planned.Loss)
		planned = &etcdrestore.Plan{Checks: planned.Checks}
	case run.Check:
		reply.Summary = fmt.Sprintf("A restore would lose %s. It needs -e etcd_restore_confirm=true.", planned.Loss)
	default:
		reply.Summary = fmt.Sprintf("etcd runs on the data of %s. Run keelson.kube.cluster_status next.",
			request.Snapshot.Describe())
	}
	itemsOf := func(loop []etcdrestore.Step) []steps.Item {
		items := []steps.Item{}
		for _, one := range loop {
			count++
			items, all.Steps[count] = append(items, steps.Item{Operation: step.Name, Host: one.Host, Label: one.Label}), one
			if run.Check && one.Action.Changes() {
				steps.Record(run, count, steps.Change{Host: one.Host, Text: one.Label})
			}
		}
		return items
	}
	reply.Checks = itemsOf(planned.Checks)
	transfer := etcdhosts.Transfer{File: request.Snapshot.File, From: source, To: map[string]string{}}
	for _, host := range planned.Lacking {
		transfer.To[host] = request.Surveys[host].CopyPath
	}
	carrying := transfer.Plan(role, planned.Lacking, run.Host, count+1)
	count += len(carrying)
	reply.Restoring = append(reply.Restoring, slices.Concat(carrying, itemsOf(planned.Restoring))...)
	reply.Last = itemsOf(planned.Last)
	steps.Number(reply.Checks, reply.Restoring, reply.Last)
	for _, item := range slices.Concat(reply.Checks, reply.Restoring, reply.Last) {
		reply.Steps = append(reply.Steps, item.Label)
	}
	if run.Check { // the tasks cannot tell, when it is the play that has check_mode
		reply.Restoring, reply.Last = []steps.Item{}, []steps.Item{}
	}
	run.Send(operation.Everyone, all)
	run.Send(operation.Everyone, transfer)
	for _, host := range r.Inventory.Cluster {
		run.Send(host, kubeletOrder{
			slices.Contains(r.Inventory.ControlPlane, host), nodemarks.TaintsOfPart(host, r.Inventory),
		})
	}
	if outside := operation.Without(r.Inventory.Cluster, r.Inventory.Batch); len(outside) > 0 {
		run.Warnf("Restart kubelet yourself on these hosts, which are not in this play: %s", strings.Join(outside, ", "))
	}
	return reply, nil
}

// request returns the planner's input, and the machine that has the snapshot.
func (r *planRequest) request() (*etcdrestore.Request, string, error) {
	request := &etcdrestore.Request{
		ControlPlane: r.Inventory.ControlPlane, Surveys: map[string]etcdrestore.Survey{},
		SaveSurvivor: r.Job.SaveSurvivor, Again: r.Job.Again, FreshToken: "keelson-" + rand.Text(),
		Off: r.Job.Off, Unrelated: r.Job.Unrelated, AcceptsForeign: r.Job.AcceptsForeign,
	}
	entries, err := survey.Complete(slices.Concat(r.Inventory.Etcd, r.Inventory.ControlPlane), r.Findings)
	if err != nil {
		return nil, "", err
	}
	var obstacles []string
	for _, host := range slices.Sorted(maps.Keys(entries)) {
		found := entries[host]
		if request.Surveys[host] = found.Survey; found.Loss != "" {
			obstacles = append(obstacles, fmt.Sprintf("%s: it does not answer (%s). Bring it back, or if it is off for "+
				"good, take it out of the inventory", host, strings.Join(strings.Fields(found.Loss), " ")))
		} else if found.Problem() != "" {
			obstacles = append(obstacles, host+": "+found.Problem())
		}
	}
	if len(obstacles) > 0 {
		return nil, "", errors.New(strings.Join(obstacles, "; "))
	}
	entryOf := func(host string) survey.Host { return entries[host].Host }
	if request.Members, err = etcdhosts.Members(r.Inventory.Etcd, survey.MainEtcd, entryOf); err != nil {
		return nil, "", err
	}
	source, snapshot, err := r.findSnapshot()
	if err != nil {
		return nil, "", err
	}
	request.Snapshot = cmp.Or(snapshot, etcdrestore.Unfinished(r.Job.Snapshot, request.Surveys))
	if request.Snapshot == nil {
		return nil, "", etcdrestore.NoSnapshot(r.Job.Snapshot)
	}
	return request, source, nil
}

// findSnapshot returns nil when no machine has it.
func (r *planRequest) findSnapshot() (source string, found *etcdrestore.Snapshot, err error) {
	source, found, place := etcdhosts.Controller, r.Job.OnController, "the controller"
	for _, host := range r.Inventory.Etcd {
		switch own := r.Findings[host].Survey.Snapshot; {
		case own == nil:
		case found == nil:
			source, found, place = host, own, host
		case own.Checksum != found.Checksum:
			return "", nil, fmt.Errorf("%s is one snapshot on %s, and another on %s. Give the one that you mean a "+
				"name of its own", r.Job.Snapshot, place, host)
		}
	}
	return source, found, nil
}
