package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/engine/operation"
)

// Next tells the role's tasks what to do now. It is the reply of a job's first operation, and of each round's last.
type Next struct {
	Tasks  string   `json:"tasks"`   // a file of the role private_runner
	Ending []string `json:"ending"`  // the files that end.yml includes
	IsOnce bool     `json:"is_once"` // all their tasks have run_once

	Title string `json:"title"` // of the task in which the hosts work together; empty when none does
	Items []Item `json:"steps"` // those that are taken in turn, and then the plan

	Outcome
}

// Item is one turn of the role's loop.
type Item struct {
	Operation string `json:"operation"`
	Step      string `json:"step"`
	Host      string `json:"host"`
	Label     string `json:"label"`
}

// Do takes steps one after another, and stops at the first that fails.
func (j *Job) Do(steps ...*Step) error { return j.take("", steps) }

// Together takes steps at once, each on a host of its own, and returns every failure.
func (j *Job) Together(title string, steps ...*Step) error { return j.take(title, steps) }

func (j *Job) take(title string, steps []*Step) error {
	if j.next != nil {
		return errNotYet
	}
	if j.Check {
		steps = slices.DeleteFunc(slices.Clone(steps), j.predict)
	}
	if len(steps) == 0 {
		return nil
	}
	if renewals := j.renewalsFor(steps); title == "" {
		steps = slices.Concat(renewals, steps)
	} else if err := j.round("", renewals); err != nil {
		return err
	}
	err := j.round(title, steps)
	if j.next != nil || j.isHeld {
		return err
	}
	return cmp.Or(j.RefuseToCross(j.spec.WaitsFor...), err)
}

// Loss returns why a host could not be reached, once a step has found that.
func (j *Job) Loss(host string) string { return j.lost[host] }

// predict reports whether a step is left out under --check.
func (j *Job) predict(step *Step) bool {
	if step.Effect == Changes && j.lost[step.Host] == "" {
		j.changes = append(j.changes, Change{step.Host, step.Label})
	}
	return step.Effect == Changes || step.Effect == Accompanies
}

// round hands the steps to the role, or returns what came of them.
func (j *Job) round(title string, steps []*Step) error {
	if j.next != nil {
		return errNotYet
	} else if len(steps) == 0 {
		return nil
	}
	j.rounds++
	ids := make([]string, len(steps))
	for i, step := range steps {
		if ids[i] = fmt.Sprintf("%d#%d", j.rounds, i); title != "" {
			ids[i] = fmt.Sprintf("%d %s", j.rounds, step.Host) // as the plugin spells it
		}
	}
	if j.rounds > j.history.Given.RoundsDone {
		j.handOver(title, steps, ids)
		return errNotYet
	}
	j.warned = len(j.warnings)
	var failures []error
	for i, step := range steps {
		if j.collect(step, j.history.Records[ids[i]]); step.Failure != nil && !step.MayFail {
			if failures = append(failures, step.Failure); title == "" {
				break
			}
		}
	}
	return errors.Join(failures...)
}

// isQuickerInTurn is true of a look at a few hosts among many, since a task of all hosts costs a fork for each.
func isQuickerInTurn(steps []*Step, hosts int) bool {
	const forksPerSession, mostSteps = 8, 10 // more could be slow, should they all be down
	return len(steps) <= min(hosts/forksPerSession, mostSteps) &&
		!slices.ContainsFunc(steps, func(step *Step) bool { return step.Effect != Looks })
}

func (j *Job) handOver(title string, steps []*Step, ids []string) {
	j.next = &Next{Tasks: "in_turn.yml"}
	inBatch := map[string]bool{}
	for _, host := range j.Inventory.Batch {
		inBatch[host] = true
	}
	if isQuickerInTurn(steps, len(inBatch)) {
		clear(inBatch)
	}
	claim := j.claim()
	for i, step := range steps {
		sent := order{Operation: step.action.Name, Args: encode(step.args), Label: step.Label}
		if step.action.HandlesLoss || step.action.Place == operation.OnHost {
			sent.Loss = j.lost[step.Host]
		}
		if title == "" && !step.MayFail {
			sent.Later = [2]int{i + 1, len(steps)}
		}
		sent.Keeper = j.keeperOrder(step, claim)
		j.Send(ids[i], sent)

		item := Item{StepName, ids[i], step.Host, step.Label}
		if title == "" {
			item.Label = fmt.Sprintf("%d of %d: %s", i+1, len(steps), step.Label)
		} else if inBatch[step.Host] {
			j.next.Tasks, j.next.Title = "together.yml", title
			continue
		}
		j.next.Items = append(j.next.Items, item)
	}
	j.next.Items = append(j.next.Items, j.planItem())
	j.Send(operation.Everyone, presentRound(j.rounds))
}

// presentRound is a message, by which the plugin finds a host's step in a task that names none.
type presentRound int

func (j *Job) planItem() Item { return Item{planName, strconv.Itoa(j.rounds), j.Host, "plan"} }

// hostError is a step's failure, with its host before it.
type hostError struct {
	host string
	error
}

func (e hostError) Error() string {
	if e.host == "" {
		return e.error.Error()
	}
	return e.host + ": " + e.error.Error()
}

func (e hostError) Unwrap() error { return e.error }

func (j *Job) collect(step *Step, done record) {
	switch {
	case done.Operation == "":
		done.Host, done.Failure = step.Host, "Ansible did not get to "+step.Label+": see above"
	case done.Operation != step.action.Name || done.Host != step.Host:
		panic(fmt.Sprintf("%s has a bug: it came to other steps than before, in round %d", j.spec.Name, j.rounds))
	}
	if done.Loss != "" {
		j.lost[step.Host], step.IsLost = done.Loss, true
	}
	if done.NamesNoHost {
		done.Host = ""
	}
	if step.reply = done.Reply; done.Failure != "" {
		step.Failure = hostError{done.Host, errors.New(done.Failure)}
	}
	j.see(step.Host, done.Sight)
	for _, change := range done.Changes {
		if done.Failure != "" && change.Text == step.Label {
			change.Text = strings.TrimSuffix(change.Text, " on "+change.Host) + ", which failed"
		}
		j.changes = append(j.changes, change)
	}
	if len(done.Diffs) > 0 {
		about := append(done.Changes, Change{Host: step.Host})[0].Host
		j.diffs = append(j.diffs, hostDiffs{about, done.Diffs})
	}
}
