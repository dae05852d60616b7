package join

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Report is what a run found and did, or in check mode would do.
type Report struct {
	State    State // as it was found
	Reason   string
	NodeName string
	Node     *kube.Node // as it was last seen
	Actions  []string
	Carried  []string // the files that came from a peer
	Attempts []Attempt
	Edits    []Edit
	Backups  []string
	Warnings []string
}

// Attempt is one try at joining. The one that succeeds has no phase and no error.
type Attempt struct{ Phase, Error string }

// Edit is a change to a file's text, with its secrets left out.
type Edit struct{ Path, Before, After string }

// joiner is one run on one host.
type joiner struct {
	*Options
	report Report
	host   *host // as it was last observed

	// What the host's kubeadm has.
	configVersion kubeadm.ConfigVersion
	missingPhases []string
}

// Run joins the host, or finishes its join. The report is meaningful beside an error too.
func Run(ctx context.Context, o Options) (Report, error) {
	return run(ctx, &o, (*joiner).join)
}

// Inspect is [Run] for a host that has joined, and only finds the state of any other.
func Inspect(ctx context.Context, o Options) (Report, error) {
	return run(ctx, &o, func(*joiner, context.Context) error { return nil })
}

// Predict is as much of a check as can be done without credentials. It fails where the host could not join.
func Predict(ctx context.Context, o Options) (Report, error) {
	o.Check = true
	return run(ctx, &o, func(j *joiner, ctx context.Context) error {
		if err := j.checkHost(ctx); err != nil {
			return err
		}
		return j.predictFiles(ctx)
	})
}

// AwaitBalancer points the kubelet of a worker that has joined at a balancer that it has only just been given.
func AwaitBalancer(ctx context.Context, o Options) (Report, error) {
	o.hasNewBalancer = true
	return Inspect(ctx, o)
}

func run(ctx context.Context, o *Options, ifNotJoined func(*joiner, context.Context) error) (Report, error) {
	j := &joiner{Options: o}
	err := j.whileLocked(func() (err error) {
		if j.host, err = observe(ctx, o); err != nil {
			return err
		}
		j.keepFormerName()
		if j.report.State, j.report.Reason, err = classify(j.host, o); err != nil {
			return err
		}
		if j.report.State == Joined {
			return j.maintain(ctx)
		}
		return ifNotJoined(j, ctx)
	})
	if errors.Is(err, errOtherCluster) {
		j.report.State, j.report.Reason = OtherCluster, "its CA is not the cluster's"
	}
	if j.report.NodeName = o.Name; j.host != nil {
		j.report.Node = j.host.node
	}
	return j.report, err
}

// whileLocked waits for any other run on this host. One goes on when its controller is killed.
func (j *joiner) whileLocked(work func() error) error {
	if j.Check {
		return work()
	}
	if err := os.MkdirAll(j.Layout.KubernetesDir, 0o755); err != nil {
		return err
	}
	unlock, err := safefile.LockDir(j.Layout.KubernetesDir)
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}

func (j *joiner) keepFormerName() {
	used := j.host.name
	if used == "" && j.host.hasJournal {
		config, _ := os.ReadFile(j.ConfigPath) // without it, the host has no name yet
		used = kubeadm.NodeNameIn(config)
	}
	if used != "" && used == j.FormerName {
		j.Name = used
	}
}

// maintain is all that is done on a host that has joined.
func (j *joiner) maintain(ctx context.Context) error {
	// A kubelet that is at work may be started in some other way, which is no reason to fail.
	if isEnabled, err := j.Services.IsEnabled(ctx, kubeletUnit); err != nil {
		j.warnf("Cannot tell whether the kubelet starts at boot: %s", err)
	} else if !isEnabled {
		if err := j.enableKubelet(ctx); err != nil {
			return err
		}
	}
	var grace time.Duration
	if j.hasNewBalancer {
		grace = j.balancerGrace()
	}
	if err := j.pointKubelet(ctx, grace); err != nil {
		return err
	}
	return j.awaitReady(ctx)
}

func (j *joiner) join(ctx context.Context) error {
	if err := j.checkCredentials(); err != nil {
		return err
	}
	if err := j.checkHost(ctx); err != nil {
		return err
	}
	for {
		attempt := &attempt{joiner: j}
		err := attempt.try(ctx)
		if err == nil {
			if !j.Check {
				j.report.Attempts = append(j.report.Attempts, Attempt{})
			}
			return nil
		}
		j.report.Attempts = append(j.report.Attempts, Attempt{Phase: attempt.failedPhase, Error: err.Error()})
		mayRetry := retry.IsTransient(err) && len(j.report.Attempts) <= j.Retries && !j.Check
		if !mayRetry || j.Clock.Sleep(ctx, j.RetryDelay) != nil {
			return explain(j.report.Attempts, err)
		}
	}
}

// explain gives the first failure beside the last, which is often only its consequence.
func explain(attempts []Attempt, cause error) error {
	first, last := attempts[0], attempts[len(attempts)-1]
	err := fmt.Errorf("the join failed in phase %s: %w", last.Phase, cause)
	switch {
	case len(attempts) == 1:
		return err
	case first == last:
		return fmt.Errorf("%w\nAll %d attempts failed", err, len(attempts))
	}
	return fmt.Errorf("%w\nThe first of %d attempts failed in phase %s: %s", err, len(attempts), first.Phase, first.Error)
}

// change records a change, and makes it unless this is a check.
func (j *joiner) change(description string, apply func() error) error {
	j.report.Actions = append(j.report.Actions, description)
	if j.Check {
		return nil
	}
	return apply()
}

func (j *joiner) warnf(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); !slices.Contains(j.report.Warnings, warning) {
		j.report.Warnings = append(j.report.Warnings, warning)
	}
}
