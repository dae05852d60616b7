// Package runner carries out every job. It alone knows of check mode, the hold, lost hosts, stopping at a failure,
// progress, the mark of an unfinished job, the summary and the result.
//
// A job is a function on the controller, which reads from the top:
//
//	func renew(job *runner.Job, r *request) error {
//		found, err := runner.Survey(job, inspect, hosts, nil)
//		if err != nil {
//			return err
//		}
//		return job.Do(restart.On(host, "restart the pods", orderFor(found)))
//	}
//
// Only Ansible can reach a host, so the function runs in rounds. Each call that has steps is one round. The first
// call whose steps are not done hands them to the role private_runner, and returns an error, which the job passes up.
// The role then has the function run again from its start, and that call returns what the steps gave.
//
// So a job must come to the same calls each time. Its request is that of the first round, and it reads the clock,
// a file or a random number only inside [Once].
package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
)

// Spec declares a job.
type Spec struct {
	Name string // of its playbook, its statistic and its variable
	// Operation is what the role's tasks give private_runner. The default is NAME.main.
	Operation string
	// WaitsFor lists the jobs that this one would cross while they are unfinished.
	WaitsFor []string
	// IsPart is for a job that goes on from tasks of its role, which also sum it up.
	IsPart bool
}

// Request is a part of every job's request, whose other fields have the tags of an operation's.
type Request struct {
	AllGroups      operation.Inventory `from:"inventory"`
	KeeperSettings map[string]struct {
		HoldDir string `arg:"keelson_hold_dir"`
	} `from:"variables" of:"etcd,control_plane"`
	Overrides struct {
		LiftHold  string `arg:"keelson_lift_hold"`
		ForgetJob string `arg:"keelson_forget_job"`
	} `from:"variables" of:"target"`
}

func (r *Request) common() *Request { return r }

type requester interface{ common() *Request }

// Definition is a job, as the binary has it.
type Definition struct {
	Spec
	Begin *operation.Operation // runs its first round
	run   func(*Job, requester) error
}

// Define makes a job.
func Define[R any, Pointer interface {
	*R
	requester
}](spec Spec, run func(*Job, Pointer) error) *Definition {
	d := &Definition{Spec: spec, run: func(job *Job, r requester) error { return run(job, r.(Pointer)) }}
	d.Begin = operation.Define(spec.ofBegin(), func(run *operation.Run, r *R) (Next, error) {
		run.Send(operation.Everyone, start{d.Begin.Name, run.Fields})
		return d.advance(run, Pointer(r), history{})
	})
	return d
}

func (s Spec) ofBegin() operation.Spec {
	begin := operation.Spec{Name: s.Operation, Place: operation.OnController, Order: operation.Begins}
	if s.Operation == "" {
		begin.Name = s.Name + ".main"
	}
	if s.IsPart {
		begin.Order = operation.Follows
	}
	return begin
}

// start is a message: the job that runs, and its request.
type start struct {
	Operation string
	Fields    json.RawMessage
}

// history is what the earlier rounds have left.
type history struct {
	Given struct {
		RoundsDone int `arg:"step"`
	} `from:"task"`
	Records map[string]record `from:"all mail"` // by step
	Memos   map[string]memo   `from:"all mail"`
}

type planRequest struct {
	history
	Start start `from:"mail"`
}

const planName = "runner.plan"

// definePlan returns the operation that ends each round.
func definePlan(jobs []*Definition) *operation.Operation {
	spec := operation.Spec{Name: planName, Place: operation.OnController}
	return operation.Define(spec, func(run *operation.Run, r *planRequest) (Next, error) {
		d := jobs[slices.IndexFunc(jobs, func(d *Definition) bool { return d.Begin.Name == r.Start.Operation })]
		request, err := d.Begin.Decode(run.Task, operation.Envelope{Fields: r.Start.Fields})
		if err != nil {
			return Next{}, err
		}
		return d.advance(run, request.(requester), r.history)
	})
}

// Job is one run of a job.
type Job struct {
	// Run is on the controller, and its Host is the play's first. Send messages with it only inside [Once].
	*operation.Run
	Inventory operation.Inventory

	spec    Spec
	request *Request
	history history

	rounds, memos int
	next          *Next             // the round that has to be done first, once there is one
	lost          map[string]string // why, by host
	holding
	ending
}

// errNotYet is what a job gets for steps that are still to be done.
var errNotYet = errors.New("the steps are still to be done")

func (d *Definition) advance(run *operation.Run, r requester, past history) (Next, error) {
	job := &Job{
		Run: run, Inventory: r.common().AllGroups, spec: d.Spec, request: r.common(), history: past,
		lost: map[string]string{}, holding: holding{marks: hold.Marks{}, ownMarks: []string{d.Name}},
		ending: ending{statistic: Nothing{}},
	}
	err := d.run(job, r)
	if job.rounds == 0 && past.Records == nil { // the role's tasks take a first round in any case
		return Next{Items: []Item{job.planItem()}}, nil
	}
	if err == nil {
		job.Finish()
	}
	err = job.release(err)
	if job.next == nil {
		job.next = job.end(err)
	}
	for _, warning := range job.warnings[job.warned:] {
		run.Warnf("%s", warning)
	}
	return *job.next, nil
}

// Warnf gives a warning once, in the round that first comes to it.
func (j *Job) Warnf(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); j.next == nil && !slices.Contains(j.warnings, warning) {
		j.warnings = append(j.warnings, warning)
	}
}

// Warn is [Job.Warnf] for sentences that are ready.
func (j *Job) Warn(warnings ...string) {
	for _, warning := range warnings {
		j.Warnf("%s", warning)
	}
}

// memo is a message: what a call of [Once] gave.
type memo struct {
	Value   json.RawMessage
	Failure string
}

// Once calls a function in the first round that comes to it, and gives the same result in all later ones.
func Once[Value any](job *Job, find func() (Value, error)) (value Value, err error) {
	err = job.once(&value, func() (any, error) { return find() })
	return value, err
}

// Now returns the time at which the job first came to this call.
func (j *Job) Now() time.Time {
	now, _ := Once(j, func() (time.Time, error) { return time.Now(), nil })
	return now
}

func (j *Job) once(into any, find func() (any, error)) error {
	if j.next != nil {
		return errNotYet
	}
	j.memos++
	kept, isKept := j.history.Memos[strconv.Itoa(j.memos)]
	if !isKept {
		value, err := find()
		kept = memo{Value: encode(value)}
		if err != nil {
			kept.Failure = err.Error()
		}
		j.Send(strconv.Itoa(j.memos), kept)
	}
	if kept.Failure != "" {
		return errors.New(kept.Failure)
	}
	return json.Unmarshal(kept.Value, into)
}

// encode is for our own types, which are all made to be JSON.
func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
