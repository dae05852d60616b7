// Package hold keeps two runs from restarting or changing a cluster's members at the same time.
//
// A run takes the hold by leaving a record on every member and control-plane host that answers, and it needs
// a majority of either. The records are plain files, so the hold works while etcd and the API are down.
// Each step on such a host then happens inside [Store.Use], which checks the record there.
//
// A record ends when its run releases it, when its lease runs out, when a run from the same controller sees
// that its process is gone, or when a user lifts it by its ID. The [Marks] of unfinished jobs lie beside it.
package hold

import (
	"errors"
	"fmt"
	"time"
)

// Lease is how long a record lasts after it was taken or last used.
const Lease = 10 * time.Minute

const recordFile = "hold.json"

// Holder is a run of ansible-playbook.
type Holder struct {
	Run     string  `json:"run"`
	User    string  `json:"user"`
	Machine string  `json:"machine"`
	Process Process `json:"process"`
}

// record is the content of a host's file. Its times are by that host's clock.
type record struct {
	Holder
	Jobs  []string  `json:"jobs"` // the first is the one that the user ran
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Displaced is the record that had run out here. Its run may be alive and at work on another host.
	Displaced *record `json:"displaced,omitempty"`
}

// Claim is a run's wish for the hold.
type Claim struct {
	Holder    Holder    `json:"holder"`
	Job       string    `json:"job"`
	Lift      string    `json:"lift"`      // the run that the user knows to be dead
	Processes Processes `json:"processes"` // those that are alive on the controller
}

// HeldError says that another run has the hold.
type HeldError struct{ record record }

// Job returns that run's playbook.
func (e *HeldError) Job() string { return e.record.Jobs[0] }

func (e *HeldError) Error() string {
	r := e.record
	return fmt.Sprintf("the cluster is held by %s, which %s began on %s at %s. Wait for that run to end. "+
		"If it has died, its hold ends at %s, or at once with -e keelson_lift_hold=%s",
		e.Job(), r.User, r.Machine, r.Since.UTC().Format(time.RFC3339), r.Until.UTC().Format(time.RFC3339), r.Run)
}

// Look returns a [*HeldError] when the claim would be refused. It changes nothing.
func (s Store) Look(claim Claim) error {
	found, err := s.record()
	if err != nil || found == nil || found.Run == claim.Holder.Run {
		return err
	}
	if found.Run == claim.Lift || claim.Processes.HasEnded(found.Process) || s.Clock.Now().After(found.Until) {
		return nil
	}
	return &HeldError{*found}
}

// Take records the claim. It waits for any change that a dead run left going on this host.
func (s Store) Take(claim Claim) error {
	if err := s.Look(claim); err != nil { // before the lock, which a live run may keep for minutes
		return err
	}
	return s.locked(func(found *record) error {
		if err := s.Look(claim); err != nil {
			return err
		}
		own := &record{Holder: claim.Holder, Jobs: []string{claim.Job}, Since: s.Clock.Now()}
		if found != nil && found.Run != claim.Holder.Run {
			own.Displaced, found.Displaced = found, nil
		}
		return s.renew(own, 0)
	})
}

// Use does some work under a run's hold, and renews the lease for as long as that takes.
// The lease then has extra time, for work on hosts that keep no record.
func (s Store) Use(run string, extra time.Duration, work func() error) error {
	return s.locked(func(found *record) error {
		switch {
		case found == nil:
			return errors.New("this run no longer holds the cluster, as its hold was lifted: run again")
		case found.Run != run:
			return &HeldError{*found}
		}
		if err := s.renew(found, extra); err != nil {
			return err
		}
		ended := make(chan error)
		go func() { ended <- work() }()
		for heartbeat := time.Tick(s.Heartbeat); ; {
			select {
			case err := <-ended:
				return errors.Join(err, s.renew(found, extra))
			case <-heartbeat:
				_ = s.renew(found, extra) // the last renewal reports what is wrong
			}
		}
	})
}

// Release ends a run's hold.
func (s Store) Release(run string) error {
	return s.end(run, func(*record) error { return s.remove(recordFile) })
}

// Withdraw undoes [Store.Take], for a run that another host refused.
func (s Store) Withdraw(run string) error {
	return s.end(run, func(own *record) error {
		if own.Displaced == nil {
			return s.remove(recordFile)
		}
		return s.write(recordFile, own.Displaced)
	})
}

func (s Store) end(run string, withOwn func(*record) error) error {
	if found, err := s.record(); err != nil || found == nil || found.Run != run {
		return err
	}
	return s.locked(func(found *record) error {
		if found == nil || found.Run != run {
			return nil
		}
		return withOwn(found)
	})
}

func (s Store) locked(work func(found *record) error) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	found, err := s.record()
	if err != nil {
		return err
	}
	return work(found)
}

func (s Store) record() (*record, error) {
	return read(s, recordFile, func(found record) bool { return len(found.Jobs) > 0 })
}

func (s Store) renew(own *record, extra time.Duration) error {
	if until := s.Clock.Now().Add(Lease + extra); until.After(own.Until) {
		own.Until = until
	}
	return s.write(recordFile, own)
}
