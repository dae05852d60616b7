package etcdhosts

import (
	"fmt"
	"strings"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/system/etcdhost"
	"keelson/modules/hold"
	"keelson/modules/steps"
)

// Turn is one step of a role, on its host.
type Turn struct {
	Role   string
	Number int
	Label  string
	Hold   *hold.Settings // nil for a step that needs none
	Limit  time.Duration  // how long the step may keep it
}

// Take performs the step, and tells the role what came of it.
func (t Turn) Take(run *operation.Run, perform func() (etcdhost.Outcome, error)) (operation.Reply, error) {
	var outcome etcdhost.Outcome
	var err error
	if t.Hold == nil {
		outcome, err = perform()
	} else if !run.Check { // a role's tasks cannot tell, when it is the play that has check_mode
		err = t.Hold.Store().Use(run.Controller.Run, t.Limit, func() (err error) {
			outcome, err = perform()
			return err
		})
	}
	if outcome.Warning != "" {
		run.Warnf("%s", outcome.Warning)
	}
	text := strings.TrimSuffix(t.Label+". "+outcome.Note, ". ")
	if err != nil {
		text, err = "not finished: "+text, fmt.Errorf("%s: %w", run.Host, err)
	}
	if outcome.Changed {
		steps.Record(run, t.Number, steps.Change{Host: run.Host, Text: text})
	}
	return steps.Done(run, t.Role, err)
}
