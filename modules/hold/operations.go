// Package hold has the operations of the role private_hold, with which other roles take the cluster's hold.
package hold

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
)

// Operations are in the order in which the role runs them.
var Operations = []*operation.Operation{Claim, Take, Confirm, Release}

// Settings says where a host keeps its record. An operation that changes something under the hold reads it too.
type Settings struct {
	HoldDir ansible.Path `arg:"keelson_hold_dir"`
}

// Store returns the host's record.
func (s Settings) Store() hold.Store { return hold.In(string(s.HoldDir)) }

// hostList is a reply that names the hosts for the role's next loop.
type hostList struct {
	Hosts []string `json:"hosts"`
}

// Claim lists the hosts that get a record. They are sorted, so that two runs that begin at once meet at the first.
var Claim = operation.Define(
	operation.Spec{Name: "hold.claim", Place: operation.OnController, Order: operation.Begins}, claim)

type claimRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Given     struct {
		Job string `arg:"job,required"`
	} `from:"task"`
	Own struct {
		Lift string `arg:"keelson_lift_hold"`
	} `from:"variables" of:"target"`
}

func claim(run *operation.Run, r *claimRequest) (hostList, error) {
	wish := hold.Claim{Job: r.Given.Job, Lift: r.Own.Lift}
	if run.Place == operation.OnController {
		wish.Processes = hold.LocalProcesses()
	}
	c := run.Controller
	wish.Holder = hold.Holder{Run: c.Run, User: c.User, Machine: c.Machine, Process: wish.Processes.Find(c.PID)}
	run.Send(operation.Everyone, wish)
	return hostList{keepers(r.Inventory)}, nil
}

func keepers(inventory operation.Inventory) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(inventory.Etcd, inventory.ControlPlane))))
}

// Take leaves the record on one host. It never fails: Confirm judges what all the hosts said.
var Take = operation.Define(operation.Spec{Name: "hold.take", Place: operation.OnHost, HandlesLoss: true}, take)

type takeRequest struct {
	Claim hold.Claim `from:"mail"`
	Own   Settings   `from:"variables" of:"target"`
}

// attempt is how taking went on one host.
type attempt struct {
	Held    bool   // another run has the hold
	Problem string // empty when the record was left
}

func take(run *operation.Run, r *takeRequest) (operation.Reply, error) {
	var err error
	switch {
	case run.Loss != "":
		err = errors.New(run.Loss)
	case run.Check:
		err = r.Own.Store().Look(r.Claim)
	default:
		err = r.Own.Store().Take(r.Claim)
	}
	var outcome attempt
	if err != nil {
		outcome.Problem = ansible.Explain(err)
	}
	if _, outcome.Held = errors.AsType[*hold.HeldError](err); outcome.Held {
		run.Answer("hold.take", operation.Everyone, operation.Reply{}) // the hosts after this one are left alone
	}
	run.Send(run.Host, outcome)
	return operation.Reply{}, nil
}

// Confirm says why the run does not have the hold, if it does not.
var Confirm = operation.Define(operation.Spec{Name: "hold.confirm", Place: operation.OnController}, confirm)

type confirmRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Attempts  map[string]attempt  `from:"all mail"`
}

type verdict struct {
	Hosts   []string `json:"hosts"` // those that have the record
	Refusal string   `json:"refusal"`
}

func confirm(_ *operation.Run, r *confirmRequest) (verdict, error) {
	result := verdict{Hosts: []string{}}
	var problems []string
	for _, host := range slices.Sorted(maps.Keys(r.Attempts)) {
		switch tried := r.Attempts[host]; {
		case tried.Held:
			result.Refusal = fmt.Sprintf("Nothing was changed, since %s says that %s", host, tried.Problem)
		case tried.Problem != "":
			problems = append(problems, host+": "+tried.Problem)
		default:
			result.Hosts = append(result.Hosts, host)
		}
	}
	// Either majority will do, since every run also leaves its record on all the other hosts that answer.
	isMostOf := func(part []string) bool { return 2*len(operation.Without(part, result.Hosts)) < len(part) }
	if result.Refusal == "" && !isMostOf(r.Inventory.Etcd) && !isMostOf(r.Inventory.ControlPlane) {
		result.Refusal = "Nothing was changed, since this run's hold on the cluster needs most of the members, or most " +
			"of the control plane. Bring these hosts back, or take dead ones out of the inventory. " +
			strings.Join(problems, "; ")
	}
	return result, nil
}

// Release takes the record away from one host. One that stays behind runs out, so a failure is only a warning.
var Release = operation.Define(
	operation.Spec{Name: "hold.release", Place: operation.OnHost, Order: operation.StandsAlone, HandlesLoss: true},
	release)

type releaseRequest struct {
	Own   Settings `from:"variables" of:"target"`
	Given struct {
		Withdraw bool `arg:"withdraw"`
	} `from:"task"`
}

func release(run *operation.Run, r *releaseRequest) (operation.Reply, error) {
	var err error
	switch {
	case run.Check:
	case run.Loss != "":
		err = errors.New(run.Loss)
	case r.Given.Withdraw:
		err = r.Own.Store().Withdraw(run.Controller.Run)
	default:
		err = r.Own.Store().Release(run.Controller.Run)
	}
	if err != nil {
		run.Warnf("%s keeps this run's hold on the cluster for up to %s: %v", run.Host, hold.Lease, err)
	}
	return operation.Reply{}, nil
}
