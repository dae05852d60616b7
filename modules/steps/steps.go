// Package steps lets a role carry out a plan whose steps run one after another, each on its own host.
//
// The role loops over a list of [Item] in one task, which has run_once and delegates each to its host. Ansible
// would go on with a loop after a failure, and would count every change against the play's first host. So
// [Done] has the steps after a failed one skipped, and keeps the changes for a [Summary].
package steps

import (
	"fmt"
	"maps"
	"slices"

	"keelson/internal/engine/operation"
)

// Item is one turn of the role's loop.
type Item struct {
	Operation string `json:"operation"`
	Number    int    `json:"number"`
	Host      string `json:"host"`
	Label     string `json:"label"`
}

// Number gives the items of several loops their numbers, from 1, and puts "3 of 9" before their labels.
func Number(loops ...[]Item) {
	total, number := len(slices.Concat(loops...)), 0
	for _, loop := range loops {
		for i := range loop {
			number++
			loop[i].Number, loop[i].Label = number, fmt.Sprintf("%d of %d: %s", number, total, loop[i].Label)
		}
	}
}

// Given is the argument of the task.
type Given struct {
	Number int `arg:"number,required"`
}

// Change is a message from each step that changed something. It is filed under the step's number.
type Change struct{ Host, Text string }

// Record notes that a step has changed its host, or under --check that it would.
func Record(run *operation.Run, number int, change Change) {
	run.Send(fmt.Sprintf("%06d", number), change)
}

// Done ends a step of a role. After an error, the role's other steps are skipped.
func Done(run *operation.Run, role string, err error) (operation.Reply, error) {
	if err == nil {
		return operation.Reply{}, nil
	}
	Skip(run, role+".step", role+".send", role+".receive")
	return operation.Reply{}, err
}

// Skip keeps some operations from running in the rest of the role's run.
// Their tasks are "ok", since ansible-core 2.22 deprecates a result that says "skipped".
func Skip(run *operation.Run, operationNames ...string) {
	for _, name := range operationNames {
		run.Answer(name, operation.Everyone, operation.Reply{})
	}
}

// Lost returns the error of a step whose host could not be reached, and otherwise nil.
func Lost(run *operation.Run) error {
	if run.Loss == "" {
		return nil
	}
	return fmt.Errorf("%s does not answer. Bring it back, and run again to finish: %s", run.Host, run.Loss)
}

// Summary is what a role shows at its end.
type Summary struct {
	Changes map[string][]string `json:"changes"` // by the host that they count against
}

type summaryRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Changes   map[string]Change   `from:"all mail"`
}

// SumUp defines a role's last operation. A change outside the play counts against the host that runs it.
func SumUp(role string) *operation.Operation {
	spec := operation.Spec{Name: role + ".sum_up", Place: operation.OnController}
	return operation.Define(spec, func(run *operation.Run, r *summaryRequest) (Summary, error) {
		summary := Summary{Changes: map[string][]string{}}
		for _, number := range slices.Sorted(maps.Keys(r.Changes)) {
			change := r.Changes[number]
			if !slices.Contains(r.Inventory.Batch, change.Host) {
				change.Host = run.Host
			}
			text := run.Did(change.Text, "done: "+change.Text)
			summary.Changes[change.Host] = append(summary.Changes[change.Host], text)
		}
		return summary, nil
	})
}
