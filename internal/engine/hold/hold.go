// Package hold keeps two runs from restarting or changing a cluster's members at the same time.
//
// A run takes the hold by leaving a record on every member and control-plane host that answers, and it needs
// a majority of either. The records are plain files, so the hold works while etcd and the API are down.
// Each change then happens inside [Store.Use], which checks the record of the host that it changes.
//
// A record ends when its run releases it, when its lease runs out, when a run from the same controller sees
// that its process is gone, or when a user lifts it by its ID.
package hold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
)

// Lease is how long a record lasts after it was taken or last used.
const Lease = 10 * time.Minute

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
	Jobs  []string  `json:"jobs"` // a job may run inside another, and the outermost is first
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

func (e *HeldError) Error() string {
	r := e.record
	return fmt.Sprintf("the cluster is held by %s, which %s began on %s at %s. Wait for that run to end. "+
		"If it has died, its hold ends at %s, or at once with -e keelson_lift_hold=%s",
		r.Jobs[0], r.User, r.Machine, r.Since.UTC().Format(time.RFC3339), r.Until.UTC().Format(time.RFC3339), r.Run)
}

// Store is one host's record.
type Store struct {
	Dir   string
	Clock clock.Clock
}

// In returns the store in a directory, or with none in the default one. That is in memory, so a full disk has room.
func In(dir string) Store {
	switch {
	case dir != "":
	case os.Geteuid() == 0:
		dir = "/run/keelson"
	default:
		dir = filepath.Join(os.Getenv("HOME"), ".ansible/keelson-hold")
	}
	return Store{Dir: dir, Clock: clock.System{}}
}

// Look returns a [*HeldError] when the claim would be refused. It changes nothing.
func (s Store) Look(claim Claim) error {
	found, err := s.read()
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
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	return s.locked(func(found *record) error {
		if err := s.Look(claim); err != nil {
			return err
		}
		if found == nil || found.Run != claim.Holder.Run {
			if found != nil {
				found.Displaced = nil
			}
			found = &record{Holder: claim.Holder, Since: s.Clock.Now(), Displaced: found}
		}
		found.Jobs = append(found.Jobs, claim.Job)
		return s.renew(found, 0)
	})
}

// Use makes a change under a run's hold, and renews the lease. The change may last as long as limit.
func (s Store) Use(run string, limit time.Duration, change func() error) error {
	lost := errors.New("this run no longer holds the cluster, as its hold was lifted or the host restarted: run again")
	if _, err := os.Stat(s.Dir); errors.Is(err, fs.ErrNotExist) {
		return lost
	}
	return s.locked(func(found *record) error {
		switch {
		case found == nil:
			return lost
		case found.Run != run:
			return &HeldError{*found}
		}
		if err := s.renew(found, limit); err != nil {
			return err
		}
		return errors.Join(change(), s.renew(found, 0))
	})
}

// Release ends a run's innermost job, and with the outermost its hold.
func (s Store) Release(run string) error {
	return s.endJob(run, func(*record) error { return os.Remove(s.path()) })
}

// Withdraw undoes [Store.Take], for a run that another host refused.
func (s Store) Withdraw(run string) error {
	return s.endJob(run, func(own *record) error {
		if own.Displaced == nil {
			return os.Remove(s.path())
		}
		return s.write(own.Displaced)
	})
}

func (s Store) endJob(run string, afterLast func(*record) error) error {
	if found, err := s.read(); err != nil || found == nil || found.Run != run {
		return err
	}
	return s.locked(func(found *record) error {
		switch {
		case found == nil || found.Run != run:
			return nil
		case len(found.Jobs) == 1:
			return afterLast(found)
		}
		found.Jobs = slices.Delete(found.Jobs, len(found.Jobs)-1, len(found.Jobs))
		return s.write(found)
	})
}

func (s Store) path() string { return filepath.Join(s.Dir, "hold.json") }

func (s Store) locked(work func(found *record) error) error {
	unlock, err := safefile.LockDir(s.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	found, err := s.read()
	if err != nil {
		return err
	}
	return work(found)
}

func (s Store) read() (*record, error) {
	text, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found record
	if json.Unmarshal(text, &found) != nil || len(found.Jobs) == 0 {
		return nil, fmt.Errorf("%s is damaged: make sure that no run is at work on the cluster, and remove it", s.path())
	}
	return &found, nil
}

func (s Store) renew(own *record, extra time.Duration) error {
	own.Until = s.Clock.Now().Add(Lease + extra)
	return s.write(own)
}

func (s Store) write(content *record) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return safefile.Write(s.path(), text, safefile.Options{NewMode: 0o600})
}
