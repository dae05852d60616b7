package hold

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
	"keelson/internal/engine/journal"
)

// Store is where one host keeps its record and its marks.
type Store struct {
	Dir string
	// Lasting has a copy of each file, which counts once a reboot has emptied Dir. It may be empty.
	Lasting   string
	Clock     clock.Clock
	Heartbeat time.Duration // how often a long step renews the lease
}

// In returns the store in a directory, or with none in the default one. That is in memory, so a full disk has room.
func In(dir string) Store {
	store := Store{Dir: dir, Clock: clock.System{}, Heartbeat: time.Minute}
	switch {
	case dir != "":
	case os.Geteuid() == 0:
		store.Dir, store.Lasting = "/run/keelson", "/var/lib/keelson"
	default:
		store.Dir = filepath.Join(os.Getenv("HOME"), ".ansible/keelson-hold")
	}
	return store
}

func (s Store) lock() (unlock func(), err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	return safefile.LockDir(s.Dir)
}

func read[Content any](s Store, name string, isValid func(Content) bool) (*Content, error) {
	const advice = "make sure that no run is at work on the cluster, and remove it"
	found, err := journal.Read(filepath.Join(s.Dir, name), isValid, advice)
	if found != nil || err != nil || s.Lasting == "" {
		return found, err
	}
	return journal.Read(filepath.Join(s.Lasting, name), isValid, advice)
}

// write does without the copy where the disk cannot take it, since that is when a cluster most needs its upkeep.
func (s Store) write(name string, content any) error {
	if s.Lasting != "" {
		path := filepath.Join(s.Lasting, name)
		if os.MkdirAll(s.Lasting, 0o700) != nil || journal.Write(path, content) != nil {
			_ = os.Remove(path) // it is out of date
		}
	}
	return journal.Write(filepath.Join(s.Dir, name), content)
}

func (s Store) remove(name string) (err error) {
	if s.Lasting != "" {
		err = os.RemoveAll(filepath.Join(s.Lasting, name))
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, name)))
}
