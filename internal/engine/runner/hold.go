package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
)

// A keeper is a host that keeps a record of the hold, and the marks: a member, or a control-plane host.

// holding is what a job knows of the hold and the marks.
type holding struct {
	hasAsked, isHeld bool
	recorded         []string // the keepers that have this run's record
	other            *sight   // of another run's hold
	marks            hold.Marks
	isUnsaved        bool     // the keepers lack a change of the marks
	ownMarks         []string // their names
	command          string   // finishes this run, once it has begun
	hasForgotten     bool     // a mark was taken away on the user's word
	isTold           bool     // the job itself tells the user of other jobs
}

// keeperOrder is the part of a step's order that is about the hold.
type keeperOrder struct {
	Dir      string
	Claim    *hold.Claim // to look with, until the run has the hold
	MustHold bool
}

// sight is what a keeper knows of other runs.
type sight struct {
	Marks     hold.Marks
	HeldBy    string // a playbook
	HeldSince string // the whole sentence
	Problem   string
}

func (j *Job) keepers() []string {
	// Sorted, so that two runs that begin at once meet at the first.
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Inventory.Etcd, j.Inventory.ControlPlane))))
}

func (j *Job) isKeeper(host string) bool {
	_, is := j.request.KeeperSettings[host]
	return is
}

func (j *Job) claim() *hold.Claim {
	if j.isHeld {
		return nil
	}
	claim := &hold.Claim{Job: playbookOf(j.spec.Name), Lift: j.request.Overrides.LiftHold}
	if j.Place == operation.OnController {
		claim.Processes = hold.LocalProcesses()
	}
	c := j.Controller
	claim.Holder = hold.Holder{Run: c.Run, User: c.User, Machine: c.Machine, Process: claim.Processes.Find(c.PID)}
	return claim
}

func (j *Job) keeperOrder(step *Step, claim *hold.Claim) *keeperOrder {
	if !j.isKeeper(step.Host) {
		return nil
	}
	isExempt := step.IsCleanup || step.action == keepHold.Operation || step.action == endHold.Operation
	mustHold := j.isHeld && !j.Check && !isExempt && (step.Effect != Looks || slices.Contains(j.recorded, step.Host))
	return &keeperOrder{j.request.KeeperSettings[step.Host].HoldDir, claim, mustHold}
}

func (w *Work) store() hold.Store { return hold.In(ansible.ExpandPath(w.order.Keeper.Dir)) }

func (w *Work) onKeeper(perform func() error) error {
	if w.order.Keeper.MustHold {
		return w.store().Use(w.Controller.Run, 0, perform)
	}
	err := perform()
	if claim := w.order.Keeper.Claim; claim != nil { // afterwards, since taking the hold may have had to wait
		seen := &sight{}
		if held, isHeld := errors.AsType[*hold.HeldError](w.store().Look(*claim)); isHeld {
			seen.HeldBy, seen.HeldSince = held.Job(), w.Host+" says that "+held.Error()
		}
		var unread error
		if seen.Marks, unread = w.store().Marks(); unread != nil {
			seen.Problem = ansible.Explain(unread)
		}
		w.record.Sight = seen
	}
	return err
}

// takeHold fails only for another run's hold, so that the keepers after it are left alone. Its reply is any problem.
var takeHold = NewAction(operation.Spec{Name: "runner.take_hold", HandlesLoss: true}, Predicts,
	func(w *Work, _ *Nothing, _ Nothing) (problem string, err error) {
		switch {
		case w.Loss != "":
			return w.Loss, nil
		case w.Check:
			err = w.store().Look(*w.order.Keeper.Claim)
		default:
			err = w.store().Take(*w.order.Keeper.Claim)
		}
		if _, isHeld := errors.AsType[*hold.HeldError](err); isHeld || err == nil {
			return "", err
		}
		return ansible.Explain(err), nil
	})

// Hold takes the cluster's hold until the job ends. Under --check it only sees that no other run has it.
func (j *Job) Hold() error {
	if j.isHeld {
		return nil
	}
	steps := takeHold.OnEach(j.keepers(), "take the hold", Nothing{})
	j.other, j.hasAsked = nil, true
	err := j.round("", steps)
	if j.next != nil {
		return err
	}
	var problems []string
	for _, step := range steps {
		if step.Failure != nil {
			return fmt.Errorf("Nothing was changed, since %s says that %w", step.Host, errors.Unwrap(step.Failure))
		} else if problem := takeHold.ReplyOf(step); problem != "" {
			problems = append(problems, step.Host+": "+problem)
		} else {
			j.recorded = append(j.recorded, step.Host)
		}
	}
	// Either majority will do, since every run also leaves its record on all the other keepers that answer.
	isMostOf := func(part []string) bool { return 2*len(operation.Without(part, j.recorded)) < len(part) }
	if !isMostOf(j.Inventory.Etcd) && !isMostOf(j.Inventory.ControlPlane) {
		return errors.New("Nothing was changed, since this run's hold on the cluster needs most of the members, or " +
			"most of the control plane. Bring these hosts back, or take dead ones out of the inventory. " +
			strings.Join(problems, "; "))
	}
	j.isHeld = true
	return j.RefuseToCross(j.spec.WaitsFor...)
}

// Plan returns the plan that is to run. One that has work is made again under the hold, since another run may have
// changed the cluster meanwhile. So a run with nothing to do takes no hold.
func Plan[P interface{ HasWork() bool }](job *Job, makePlan func() (P, error)) (P, error) {
	plan, err := makePlan()
	if err != nil || !plan.HasWork() || job.isHeld {
		return plan, err
	}
	if err := job.Hold(); err != nil || job.Check {
		return plan, err
	}
	return makePlan()
}

// keeping is what a keeper is to write.
type keeping struct {
	Extra time.Duration
	Marks hold.Marks // nil when they are as they were
}

// keepHold passes over a keeper that is lost, unless they all are.
var keepHold = NewAction(operation.Spec{Name: "runner.keep_hold", HandlesLoss: true}, Accompanies,
	func(w *Work, r *renewalRequest, args renewal) (none Nothing, err error) {
		if w.Loss == "" {
			w.Send(operation.Everyone, renewedIn(args.Round))
			return none, args.write(w)
		} else if args.IsLast && (r.Renewed == nil || *r.Renewed != renewedIn(args.Round)) {
			return none, fmt.Errorf("no host that has this run's hold answers any more: %w", w.Lost())
		}
		return none, nil
	})

type renewal struct {
	keeping
	Round  int
	IsLast bool
}

// renewedIn is a message: the last round in which a keeper renewed the hold.
type renewedIn int

type renewalRequest struct {
	Renewed *renewedIn `from:"mail"`
}

func (k keeping) write(w *Work) error {
	return w.store().Use(w.Controller.Run, k.Extra, func() error {
		if k.Marks == nil {
			return nil
		}
		return w.store().WriteMarks(k.Marks)
	})
}

func (j *Job) unsaved() (wanted keeping) {
	if j.isUnsaved {
		wanted.Marks = j.marks
	}
	return wanted
}

// renewalsFor returns the steps that must come before some others. A step on a keeper checks and renews the hold there.
// For the other hosts' steps, the keepers do so first, for as long as those could take one after another.
func (j *Job) renewalsFor(steps []*Step) (renewals []*Step) {
	wanted, changesOthers := j.unsaved(), false
	for _, step := range steps {
		if !j.isKeeper(step.Host) {
			wanted.Extra, changesOthers = wanted.Extra+step.Limit, changesOthers || step.Effect != Looks
		}
	}
	if !j.isHeld || j.Check || !j.isUnsaved && !changesOthers && wanted.Extra < hold.Lease/2 {
		return nil
	}
	j.isUnsaved = false
	for i, host := range j.recorded {
		isLast := i == len(j.recorded)-1
		renewals = append(renewals, keepHold.On(host, "renew the hold on "+host, renewal{wanted, j.rounds, isLast}))
	}
	return renewals
}

type holdsEnd struct {
	keeping
	WasRefused bool
}

var endHold = NewAction(operation.Spec{Name: "runner.end_hold"}, Accompanies,
	func(w *Work, _ *Nothing, args holdsEnd) (Nothing, error) {
		if args.WasRefused {
			return Nothing{}, w.store().Withdraw(w.Controller.Run)
		}
		var err error
		if args.Marks != nil {
			err = args.write(w)
		}
		return Nothing{}, errors.Join(err, w.store().Release(w.Controller.Run))
	})

// release returns the job's error, or one of its own. A record that stays behind runs out, so that is only a warning.
func (j *Job) release(failure error) error {
	if j.Check || j.next != nil {
		return failure
	}
	if j.isUnsaved && !j.hasAsked { // a mark is taken away, though the job had no work
		failure = cmp.Or(failure, j.Hold())
	}
	if len(j.recorded) == 0 {
		return failure
	}
	steps := Tolerated(endHold.OnEach(j.recorded, "release the hold", holdsEnd{j.unsaved(), !j.isHeld})...)
	_ = j.round("", steps) // they are all tolerated
	for _, step := range steps {
		if step.Failure != nil {
			j.Warnf("%s keeps this run's hold on the cluster until it runs out: %v", step.Host, errors.Unwrap(step.Failure))
		}
	}
	return failure
}
