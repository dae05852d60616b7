package etcdrestore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/etcdrestore"
	"keelson/internal/etcdsnapshot"
	"keelson/internal/operation"
	"keelson/internal/survey"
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
		reply.Summary = "The cluster was restored from this snapshot before, and is healthy, so nothing was changed. " +
			"To go back to the snapshot once more, add -e etcd_restore_again=true."
		run.Warnf("%s", reply.Summary)
		return reply, nil
	case !r.Job.Confirm && !run.Check:
		return reply, fmt.Errorf("Nothing was changed. A restore stops the control plane, and loses %s. "+
			"To go ahead, add -e etcd_restore_confirm=true", planned.Loss)
	case run.Check:
		reply.Summary = fmt.Sprintf("A restore would lose %s. It needs -e etcd_restore_confirm=true.", planned.Loss)
	default:
		reply.Summary = fmt.Sprintf("etcd runs on the data of %s. Run keelson.kube.cluster_status next.",
			request.Snapshot.Describe())
	}
	all, count := program{map[int]etcdrestore.Step{}}, 0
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
	reply.Checks, reply.Restoring = itemsOf(planned.Checks), itemsOf(planned.Saving)
	carriage := etcdhosts.Carriage{File: request.Snapshot, From: source, To: map[string]string{}}
	for _, host := range planned.Lacking {
		carriage.To[host] = request.Surveys[host].CopyPath
	}
	carrying := carriage.Plan(role, planned.Lacking, run.Host, count+1)
	count += len(carrying)
	reply.Restoring = slices.Concat(reply.Restoring, carrying, itemsOf(planned.Restoring))
	reply.Last = itemsOf(planned.Last)
	steps.Number(reply.Checks, reply.Restoring, reply.Last)
	for _, item := range slices.Concat(reply.Checks, reply.Restoring, reply.Last) {
		reply.Steps = append(reply.Steps, item.Label)
	}
	run.Send(operation.Everyone, all)
	run.Send(operation.Everyone, carriage)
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
	source, file, err := r.findSnapshot()
	request.Snapshot = file
	return request, source, err
}

func (r *planRequest) findSnapshot() (source string, file etcdsnapshot.File, err error) {
	source, found, place := etcdhosts.Controller, r.Job.OnController, "the controller"
	for _, host := range r.Inventory.Etcd {
		switch own := r.Findings[host].Survey.Snapshot; {
		case own == nil:
		case found == nil:
			source, found, place = host, own, host
		case own.Checksum != found.Checksum:
			return "", file, fmt.Errorf("%s is one snapshot on %s, and another on %s. Give the one that you mean a "+
				"name of its own", r.Job.Snapshot, place, host)
		}
	}
	if found == nil {
		return "", file, fmt.Errorf("neither the controller nor any member has %s, or may read it. Correct "+
			"etcd_restore_snapshot", r.Job.Snapshot)
	}
	return source, *found, nil
}
