// Package etcdmembers has the operations of the role etcd_members.
package etcdmembers

import (
	"context"
	"path/filepath"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdmembers"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
	"keelson/modules/steps"
)

const role = "etcd_members"

// Operations are in the order in which the role runs them.
var Operations = []*operation.Operation{prepare, inspect, plan, step, sumUp}

var sumUp = steps.SumUp(role)

// job is a message for everyone.
type job struct {
	clusterSettings
	Units     []string
	Departing []string // the inventory's hosts that etcd_members_remove names
}

var prepare = operation.Define(
	operation.Spec{Name: role + ".prepare", Place: operation.OnController, Order: operation.Begins}, runPrepare)

type prepareRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Settings  clusterSettings     `from:"variables" of:"target"`
	Given     struct {
		AllHosts []string `arg:"all_hosts,required"`
	} `from:"task"`
}

func runPrepare(run *operation.Run, r *prepareRequest) (etcdhosts.Outside, error) {
	work := job{clusterSettings: r.Settings, Units: []string{survey.MainEtcd}}
	if work.HasEvents {
		work.Units = append(work.Units, survey.EventsEtcd)
	}
	for _, host := range operation.Without(r.Given.AllHosts, r.Inventory.Etcd) {
		if slices.Contains(work.Remove, host) {
			work.Departing = append(work.Departing, host)
		}
	}
	run.Send(operation.Everyone, work)
	return etcdhosts.Assign(run, r.Inventory, slices.Concat(r.Inventory.Etcd, work.Departing))
}

// finding is a message from each host that was inspected.
type finding struct {
	survey.Host
	Journal *etcdmembers.Journal
	Removed []string
}

var inspect = operation.Define(
	operation.Spec{Name: role + ".inspect", Place: operation.OnHost, HandlesLoss: true}, runInspect)

type inspectRequest struct {
	etcdhosts.Inspection
	Job job          `from:"mail"`
	Own hostSettings `from:"variables" of:"target"`
}

func runInspect(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
	var units []etcdhost.Unit
	for _, name := range r.Job.Units {
		units = append(units, r.Own.unit(name))
	}
	found := finding{Host: r.Survey(run, units...)}
	if found.Unknown() == "" {
		var err error
		found.Journal, err = etcdmembers.ReadJournal(r.Own.unit(survey.MainEtcd))
		found.Note(err)
		found.Removed, err = etcdmembers.ReadRemoved(r.Own.unit(survey.MainEtcd))
		found.Note(err)
		for _, member := range found.Members {
			member.CompareData(context.Background())
		}
	}
	run.Send(run.Host, found)
	return operation.Reply{}, nil
}

// stepList is a message for everyone: the steps, by their numbers less one.
type stepList struct{ Steps []etcdmembers.Step }

var step = operation.Define(operation.Spec{Name: role + ".step", Place: operation.OnHost, HandlesLoss: true}, runStep)

type stepRequest struct {
	Given     steps.Given         `from:"task"`
	Program   stepList            `from:"mail"`
	Inventory operation.Inventory `from:"inventory"`
	Own       hostSettings        `from:"variables" of:"target"`
}

func runStep(run *operation.Run, r *stepRequest) (operation.Reply, error) {
	if run.Loss != "" && r.Given.Number > 0 && r.Program.Steps[r.Given.Number-1].Action == etcdmembers.Retire {
		run.Warnf("%s does not answer, so its etcd was not stopped. If it comes back, the cluster refuses it", run.Host)
		return operation.Reply{}, nil
	} else if run.Loss != "" {
		return steps.Done(run, role, steps.Lost(run))
	}
	current := r.Program.Steps[r.Given.Number-1]
	performer := etcdmembers.Performer{
		Machine: r.Own.unit(current.Unit).Here(), Step: current, SnapshotDir: string(r.Own.SnapshotDir),
		APIServerManifest: filepath.Join(ansible.ExpandPath(r.Own.ManifestDir), "kube-apiserver.yaml"),
	}
	perform := func() (etcdhost.Outcome, error) { return performer.Perform(context.Background()) }
	turn := etcdhosts.Turn{Role: role, Number: r.Given.Number, Label: current.Label}
	// A host that has left the inventory has no record of the hold, and its member is removed by now.
	if current.Action != etcdmembers.Verify && slices.Contains(r.Inventory.Etcd, run.Host) {
		const mostWaits = 5 // in one step
		turn.Hold, turn.Limit = &r.Own.Settings, mostWaits*performer.Limit
	}
	return turn.Take(run, perform)
}
