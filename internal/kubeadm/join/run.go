package join

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/retry"
	"keelson/internal/safefile"
)

// Report is what a run found and did, or in check mode would do.
type Report struct {
	State    State // as it was found
	Reason   string
	Actions  []string
	Attempts []Attempt
	Edits    []Edit
	Backups  []string
	Warnings []string
}

// Attempt is one try at joining. The one that succeeds has no phase and no error.
type Attempt struct{ Phase, Error string }

// Edit is a change to a file's text, with its secrets left out.
type Edit struct{ Path, Before, After string }

type joiner struct {
	*Options
	Report
}

// Run joins the host, or finishes its join. The report is meaningful beside an error too.
func Run(o *Options) (Report, error) {
	return run(o, (*joiner).join)
}

// Inspect is Run for a host that has joined, and only finds the state of any other.
func Inspect(o *Options) (Report, error) {
	return run(o, func(*joiner) error { return nil })
}

func run(o *Options, ifPending func(*joiner) error) (Report, error) {
	j := &joiner{Options: o}
	err := j.locked(func() error {
		h, err := observe(o)
		if err != nil {
			return err
		}
		if j.State, j.Reason, err = classify(h, o); err != nil {
			return err
		}
		if j.State != Joined {
			return ifPending(j)
		}
		if err := j.pointKubelet(h, 0); err != nil {
			return err
		}
		return j.awaitReady(h)
	})
	if errors.Is(err, errOtherCluster) {
		j.State, j.Reason = OtherCluster, "its CA is not the cluster's"
	}
	return j.Report, err
}

// locked waits for any other run on this host. One goes on when its controller is killed.
func (j *joiner) locked(work func() error) error {
	if j.Check {
		return work()
	}
	if err := os.MkdirAll(j.Layout.Kubernetes, 0o755); err != nil {
		return fmt.Errorf("%w: run this task as root", err)
	}
	unlock, err := safefile.LockDir(j.Layout.Kubernetes)
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}

func (j *joiner) join() error {
	if err := j.checkJoinable(); err != nil {
		return err
	}
	for {
		err := j.attempt()
		if err == nil {
			if !j.Check {
				j.Attempts = append(j.Attempts, Attempt{})
			}
			return nil
		}
		j.Attempts = append(j.Attempts, Attempt{Phase: phaseOf(err), Error: err.Error()})
		if !retry.IsTransient(err) || len(j.Attempts) > j.Retries || j.Check {
			return j.explain(err)
		}
		time.Sleep(j.RetryDelay)
	}
}

// explain gives the first failure beside the last, which is often only its consequence.
func (j *joiner) explain(last error) error {
	first, count := j.Attempts[0], len(j.Attempts)
	err := fmt.Errorf("the join failed in phase %s: %w", phaseOf(last), last)
	if count == 1 {
		return err
	} else if first.Error == last.Error() {
		return fmt.Errorf("%w\nAll %d attempts failed", err, count)
	}
	return fmt.Errorf("%w\nThe first of %d attempts failed in phase %s: %s", err, count, first.Phase, first.Error)
}

// phaseError places an error of our own among kubeadm's phases.
type phaseError struct {
	error
	phase string
}

func (e phaseError) Unwrap() error { return e.error }

// inPhase keeps the phase of an error that has one.
func inPhase(phase string, err error) error {
	if _, placed := errors.AsType[phaseError](err); err == nil || placed {
		return err
	}
	return phaseError{err, phase}
}

func phaseOf(err error) string {
	if failure, ok := errors.AsType[*kubeadm.Failure](err); ok && failure.Phase != "" {
		return failure.Phase
	} else if own, ok := errors.AsType[phaseError](err); ok {
		return own.phase
	}
	return "prepare"
}

// act records a change, and makes it unless this is a check.
func (j *joiner) act(description string, change func() error) error {
	j.Actions = append(j.Actions, description)
	if j.Check {
		return nil
	}
	return change()
}

func (j *joiner) warnf(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); !slices.Contains(j.Warnings, warning) {
		j.Warnings = append(j.Warnings, warning)
	}
}
