package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
)

// StepName is what the role's tasks name in place of an operation. The plugin then fetches the step's order, and the
// request of the operation that the order names, and sends both to the module of this name.
const StepName = "runner.step"

// order is a message for one step. The plugin reads the two fields that have tags.
type order struct {
	Operation string `json:"operation"`
	Loss      string `json:"loss"` // of a host that was lost before, which is not waited for again
	Args      json.RawMessage
	Label     string
	Later     [2]int       // the numbers of the steps that a failure cancels: from, and up to
	Keeper    *keeperOrder // on a host that keeps a record of the hold
}

// record is a message: what came of one step.
type record struct {
	Operation, Host string
	Reply           json.RawMessage `json:",omitempty"`
	Failure, Loss   string          `json:",omitempty"`
	NamesNoHost     bool            `json:",omitempty"` // the failure is not to have the host's name before it
	Changes         []Change        `json:",omitempty"`
	Diffs           []ansible.Diff  `json:",omitempty"`
	Sight           *sight          `json:",omitempty"`
}

type stepEnvelope struct {
	operation.Envelope
	Step  string          `arg:"step"`
	Order json.RawMessage `arg:"order"`
	// Answer takes the operation's place: see [operation.Run.Answer]. It is also the failure of a binary that died.
	Answer json.RawMessage `arg:"answer"`
}

// With adds the runner's own operations to those of some jobs.
func With(jobs []*Definition, operations []*operation.Operation) []*operation.Operation {
	return append(slices.Clone(operations),
		definePlan(jobs), report, fail, takeHold.Operation, keepHold.Operation, endHold.Operation)
}

// Modules returns how the binary runs each operation, and the module that takes a step with any of them.
func Modules(operations []*operation.Operation) (modules []*ansible.Module) {
	for _, each := range operations {
		modules = append(modules, each.Module)
	}
	return append(modules, ansible.Define(ansible.Spec{Name: "private." + StepName},
		func(task *ansible.Task, sent *stepEnvelope) (operation.Response, error) {
			work := &Work{Run: &operation.Run{Task: task, Envelope: sent.Envelope}}
			if err := json.Unmarshal(sent.Order, &work.order); err != nil {
				return operation.Response{}, err
			}
			isNamed := func(action *operation.Operation) bool { return action.Name == work.order.Operation }
			return work.Respond(work.take(operations[slices.IndexFunc(operations, isNamed)], sent))
		}))
}

// take never fails its task, since Ansible would drop the host and go on with the others. The job hears of a failure.
func (w *Work) take(action *operation.Operation, sent *stepEnvelope) (shown map[string]json.RawMessage, err error) {
	w.Step, w.Label, w.record = w, w.order.Label, &record{Operation: action.Name, Host: w.Host, Loss: w.Loss}
	var reply any
	perform := func() (err error) {
		reply, err = action.Perform(w.Run)
		return err
	}
	w.record.NamesNoHost = w.Place == operation.OnController && sent.Answer == nil
	switch {
	case sent.Answer != nil:
		reply = sent.Answer
	case w.Loss != "" && !action.HandlesLoss:
		err = w.Lost()
	case w.order.Keeper != nil && w.Place == operation.OnHost:
		err = w.onKeeper(perform)
	default:
		err = perform()
	}
	if errors.Is(err, operation.ErrNeedsHost) {
		return nil, err
	}
	shown, refusal := w.keep(reply)
	if err = errors.Join(err, refusal); err != nil {
		w.record.Failure = ansible.Explain(err)
		round, _, _ := strings.Cut(sent.Step, "#")
		for i := w.order.Later[0]; i < w.order.Later[1]; i++ {
			w.Withdraw(fmt.Sprintf("%s#%d", round, i), order{})
			shown["stopped"] = encode(true)
		}
	}
	w.Send(sent.Step, *w.record)
	return shown, nil
}

// keep records a reply, and returns what the task shows of it. Changes are shown at the job's end, each on its host.
func (w *Work) keep(reply any) (shown map[string]json.RawMessage, refusal error) {
	shown, w.record.Diffs = map[string]json.RawMessage{}, w.TakeDiffs()
	if own, isHidden := reply.(hidden); isHidden {
		w.record.Reply = encode(own.value)
		return shown, nil
	} else if reply == nil {
		return shown, nil
	}
	// An operation that is also a role's own task replies with that task's result, which the job does not read.
	var result hostResult
	text := encode(reply)
	refusal = errors.Join(json.Unmarshal(text, &result), json.Unmarshal(text, &shown))
	for _, key := range []string{"changed", "diff", "failed", "msg"} {
		delete(shown, key)
	}
	if w.record.Diffs = append(w.record.Diffs, result.Diff...); result.Changed {
		w.Did(w.Label)
	}
	if result.Failed {
		refusal = errors.New(result.Message)
	}
	return shown, refusal
}

// Lost returns the error of a step whose host could not be reached, and otherwise nil.
func (w *Work) Lost() error {
	if w.Loss == "" {
		return nil
	}
	return fmt.Errorf("%s does not answer. Bring it back, and run again to finish: %s", w.Host, w.Loss)
}
