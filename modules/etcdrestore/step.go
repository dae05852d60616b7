package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdrestore"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
	"keelson/modules/steps"
)

// program is a message for everyone: the steps, by their numbers.
type program struct {
	Steps map[int]etcdrestore.Step
	// Unconfirmed is the refusal with which the last step ends, when the steps are only the checks.
	Unconfirmed string
}

// stoppedAt is a message from each member that has stopped: its revision.
type stoppedAt struct{ Revision int64 }

var step = operation.Define(operation.Spec{Name: role + ".step", Place: operation.OnHost, HandlesLoss: true}, runStep)

type stepRequest struct {
	Given   steps.Given          `from:"task"`
	Program program              `from:"mail"`
	Stopped map[string]stoppedAt `from:"all mail"`
	Own     hostSettings         `from:"variables" of:"target"`
}

func runStep(run *operation.Run, r *stepRequest) (operation.Reply, error) {
	if run.Loss != "" {
		return steps.Done(run, role, steps.Lost(run))
	}
	ctx, current, machine := context.Background(), r.Program.Steps[r.Given.Number], r.Own.machine()
	if current.Action == etcdrestore.SaveOld && run.Host != r.furthest() {
		return operation.Reply{}, nil
	}
	turn := etcdhosts.Turn{Role: role, Number: r.Given.Number, Label: current.Label, Limit: machine.LongestStep()}
	if !current.Action.IsCheck() {
		turn.Hold = &r.Own.Settings
	}
	reply, err := turn.Take(run, func() (etcdhost.Outcome, error) { return machine.Perform(ctx, current) })
	switch unconfirmed := r.Program.Unconfirmed; {
	case err != nil && unconfirmed != "":
		return reply, fmt.Errorf("%w. %s", err, unconfirmed)
	case unconfirmed != "" && r.Given.Number == len(r.Program.Steps):
		return steps.Done(run, role, errors.New(unconfirmed))
	case err == nil && current.Action == etcdrestore.Stop && current.SavesOld && current.OldClusterID != 0:
		revision, unread := machine.StoppedRevision(ctx)
		if run.Send(run.Host, stoppedAt{revision}); unread != nil {
			run.Warnf("The old data of %s is only renamed, so a snapshot of the old data may lack its last writes, or be "+
				"missing: %v", run.Host, unread)
		}
	}
	return reply, err
}

// furthest returns the member that has every acknowledged write, since each was applied where it was acknowledged.
func (r *stepRequest) furthest() (host string) {
	for _, other := range slices.Sorted(maps.Keys(r.Stopped)) {
		if r.Stopped[other].Revision > r.Stopped[host].Revision {
			host = other
		}
	}
	return host
}
