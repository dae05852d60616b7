package runner

import (
	"encoding/json"
	"errors"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
)

// Effect is what a step does to its host, which decides what becomes of it under --check.
type Effect int

const (
	// Looks changes nothing, and runs under --check too.
	Looks Effect = iota
	// Changes does not run under --check, where its label is the prediction.
	Changes
	// Accompanies is a wait or a note that goes with changes. It does not run under --check, and predicts nothing.
	Accompanies
	// Predicts runs under --check too, where it must only say what it would do.
	Predicts
)

// Action is an operation that a job can have done on a host. Its arguments and its reply travel as JSON.
type Action[Args, Reply any] struct {
	*operation.Operation
	Effect Effect
}

// Nothing is the arguments, or the reply, of an action that has none.
type Nothing = struct{}

// Work is one step, on its host.
type Work struct {
	*operation.Run
	Label string

	order  order
	record *record
}

// Did notes a change to this host, or under --check that it would be made.
func (w *Work) Did(text string) { w.DidAbout(w.Host, text) }

// DidAbout notes a change that counts against another host, as a drain does.
func (w *Work) DidAbout(host, text string) {
	w.record.Changes = append(w.record.Changes, Change{host, text})
}

// NewAction makes an action. Its request has the tags of an operation's, and is fetched for the step's host.
func NewAction[R, Args, Reply any](spec operation.Spec, effect Effect, perform func(*Work, *R, Args) (Reply, error),
) Action[Args, Reply] {
	if spec.Place == "" {
		spec.Place = operation.OnHost
	}
	return Action[Args, Reply]{operation.Define(spec, func(run *operation.Run, r *R) (reply hidden, err error) {
		work := run.Step.(*Work)
		var args Args
		if err = json.Unmarshal(work.order.Args, &args); err == nil {
			reply.value, err = perform(work, r, args)
		}
		return reply, err
	}), effect}
}

// hidden is a reply that only the job sees.
type hidden struct{ value any }

// Step is an action on one host.
type Step struct {
	Host, Label string
	Effect      Effect
	// Limit is the longest that the step may take on a host that keeps no record of the hold.
	Limit time.Duration
	// MayFail leaves a failure to the job. It then neither stops the later steps nor is returned.
	MayFail bool
	// IsCleanup is for a step that takes back what this run has made, and so runs also when the hold is lost.
	IsCleanup bool

	// These are set once the step has had its turn.
	Failure error
	IsLost  bool

	action *operation.Operation
	args   any
	reply  json.RawMessage
}

// On returns a step. The label says what it does, as an order: "restart etcd on e1".
func (a Action[Args, Reply]) On(host, label string, args Args) *Step {
	return &Step{Host: host, Label: label, Effect: a.Effect, Limit: 10 * time.Second, action: a.Operation, args: args}
}

// OnEach returns a step for each host, whose name ends the label.
func (a Action[Args, Reply]) OnEach(hosts []string, label string, args Args) (steps []*Step) {
	for _, host := range hosts {
		steps = append(steps, a.On(host, label+" on "+host, args))
	}
	return steps
}

// ReplyOf returns what a step gave, also beside a failure. It is empty for a step that did not run.
func (a Action[Args, Reply]) ReplyOf(step *Step) (reply Reply) {
	if step.reply != nil {
		if err := json.Unmarshal(step.reply, &reply); err != nil {
			panic(err) // the same binary wrote it
		}
	}
	return reply
}

// Ask does one step, and returns its reply.
func (a Action[Args, Reply]) Ask(job *Job, host, label string, args Args) (Reply, error) {
	step := a.On(host, label, args)
	err := job.Do(step)
	return a.ReplyOf(step), err
}

// Tolerated sets [Step.MayFail].
func Tolerated(steps ...*Step) []*Step {
	for _, step := range steps {
		step.MayFail = true
	}
	return steps
}

// Survey inspects hosts, all at once, and returns an entry for each. The action must handle a loss.
func Survey[Args, Entry any, Pointer interface {
	*Entry
	Entry() *survey.Host
}](job *Job, inspect Action[Args, Entry], hosts []string, argsOf func(host string) Args) (map[string]Entry, error) {
	var steps []*Step
	for _, host := range operation.Distinct(hosts) {
		var args Args
		if argsOf != nil {
			args = argsOf(host)
		}
		steps = append(steps, inspect.On(host, "inspect "+host, args))
	}
	if err := job.Together("Inspect the hosts", Tolerated(steps...)...); err != nil {
		return nil, err
	}
	entries := map[string]Entry{}
	for _, step := range steps {
		entry := inspect.ReplyOf(step)
		Pointer(&entry).Entry().Note(errors.Unwrap(step.Failure))
		entries[step.Host] = entry
	}
	return survey.Complete[Entry, Pointer](hosts, entries)
}
