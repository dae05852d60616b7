package operationtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
)

// Ended is what a user has seen of a job.
type Ended struct {
	Steps        []string // the labels of those that were taken, but for the hold's
	Summary      string
	Failure      string // all that the failure of the job shows
	HostFailures map[string]string
	Changed      []string // the hosts
	Warnings     []string
	Shown        string // every task's result
	Outcome      runner.Outcome
	WasKilled    bool
}

// Statistic returns a job's, as its own type.
func Statistic[Type any](t testing.TB, ended Ended) Type {
	return decode[Type](t, ended.Outcome.Statistic)
}

func decode[Type any](t testing.TB, value any) (typed Type) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &typed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return typed
}

// jobRun is one run of the role private_runner.
type jobRun struct {
	*Play
	Ended
	operations []*operation.Operation
}

// RunJob does for a job what the role private_runner does.
func (p *Play) RunJob(job *runner.Definition, actions ...*operation.Operation) Ended {
	r := jobRun{Play: p, operations: runner.With([]*runner.Definition{job}, actions)}
	r.HostFailures = map[string]string{}
	result := r.show(p.Run(job.Begin, p.Inventory.Batch[0], nil))
	for result.Failure() == "" && !r.WasKilled {
		next := decode[runner.Next](p.T, result)
		if next.Items == nil {
			r.end(next)
			return r.Ended
		}
		result = r.round(next)
	}
	r.Failure = result.Failure()
	return r.Ended
}

func (r *jobRun) named(name string) *operation.Operation {
	return r.operations[slices.IndexFunc(r.operations, func(op *operation.Operation) bool { return op.Name == name })]
}

func (r *jobRun) show(result Result) Result {
	text, _ := json.Marshal(result) // it was JSON before
	r.Shown, r.Warnings = r.Shown+string(text)+"\n", append(r.Warnings, result.Strings("warnings")...)
	return result
}

func (r *jobRun) round(next runner.Next) Result {
	for _, host := range r.Inventory.Batch {
		if next.Title != "" {
			r.step(fmt.Sprint(r.message("runner.presentRound", host), " ", host), host)
		}
	}
	last := len(next.Items) - 1
	for _, item := range next.Items[:last] {
		r.step(item.Step, item.Host)
	}
	if plan := next.Items[last]; !r.WasKilled {
		return r.show(r.Run(r.named(plan.Operation), plan.Host, Object{"step": plan.Step}))
	}
	return nil
}

func (r *jobRun) step(step, host string) {
	order, hasOrder := r.message("runner.order", step).(Object)
	if !hasOrder || r.WasKilled {
		return
	}
	op, label := r.named(order["operation"].(string)), order["Label"].(string)
	if r.WasKilled = r.BeforeStep != nil && !r.BeforeStep(label); r.WasKilled {
		return
	}
	if !strings.HasPrefix(op.Name, "runner.") {
		r.Steps = append(r.Steps, label)
	}
	sent := Object{"step": step, "order": order}
	if order["loss"] != "" {
		sent["loss"] = order["loss"]
	}
	if answer := r.answer(op, host); answer != nil {
		sent["answer"] = answer
	}
	modules := runner.Modules(r.operations)
	if failure := r.show(r.file(r.deliver(modules[len(modules)-1], op, host, true, sent))).Failure(); failure != "" {
		r.T.Fatalf("the task of a step failed: %s", failure)
	}
}

func (r *jobRun) end(next runner.Next) {
	r.Outcome, r.Summary = next.Outcome, strings.Join(next.Lines, "\n")
	if slices.Contains(next.Ending, "failure.yml") {
		failed := r.show(r.Run(r.named("runner.fail"), r.Inventory.Batch[0], nil))
		r.Failure = strings.Join(append(failed.Strings("lines"), failed.Failure()), "\n")
	}
	for _, host := range r.Inventory.Batch {
		if !slices.Contains(next.Ending, "report.yml") {
			return
		}
		result := r.show(r.Run(r.named("runner.report"), host, nil))
		if result["changed"] == true {
			r.Changed = append(r.Changed, host)
		}
		if result.Failure() != "" {
			r.HostFailures[host] = result.Failure()
		}
	}
}

// KillAfter has the next job killed after so many of its own steps, not counting inspections.
func (p *Play) KillAfter(steps int) {
	p.BeforeStep = func(label string) bool {
		if strings.HasPrefix(label, "inspect ") || strings.Contains(label, " the hold on ") {
			return true
		}
		steps--
		return steps != -1
	}
}

// Before calls a function before the first step whose label has these words. It returns false to kill the job there.
func (p *Play) Before(words string, call func() bool) {
	p.BeforeStep = func(label string) bool {
		if !strings.Contains(label, words) {
			return true
		}
		p.BeforeStep = nil
		return call()
	}
}

// Kill is for [Play.Before].
func Kill() bool { return false }
