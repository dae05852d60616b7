package etcdmembers

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"keelson/internal/base/safefile"
	"keelson/internal/engine/journal"
	"keelson/internal/system/etcdhost"
)

// Journal says that a run has begun to change the members. It holds what a second run could not see in etcd:
// that the API servers' endpoints may lag, and whose units are still to be stopped.
type Journal struct {
	Version int         `json:"version"`
	Leaving []Departure `json:"leaving"`
	Removed []string    `json:"removed,omitempty"` // every name of the members that this run and earlier ones remove
}

const journalVersion = 1

// Departure is a member that is being removed.
type Departure struct {
	Unit     string `json:"unit"`
	MemberID uint64 `json:"member_id,string"`
	Host     string `json:"host"` // an inventory name, or else an address
}

func journalPath(unit etcdhost.Unit) string {
	return filepath.Join(filepath.Dir(unit.EnvFile), ".keelson-etcd-members.json")
}

// ReadJournal returns nil when no run is unfinished.
func ReadJournal(unit etcdhost.Unit) (*Journal, error) {
	isKnown := func(j Journal) bool { return j.Version == journalVersion }
	return journal.Read(journalPath(unit), isKnown, "remove it, and run keelson.kube.kubeadm_endpoints")
}

func (j *Journal) write(unit etcdhost.Unit) error { return journal.Write(journalPath(unit), j) }

func removedPath(unit etcdhost.Unit) string {
	return filepath.Join(filepath.Dir(unit.EnvFile), ".keelson-etcd-removed")
}

// ReadRemoved returns the names of the members that finished runs have removed. They tell a repeated command from a
// mistyped one.
func ReadRemoved(unit etcdhost.Unit) ([]string, error) {
	text, err := os.ReadFile(removedPath(unit))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), err
}

func (j *Journal) finish(unit etcdhost.Unit) error {
	if len(j.Removed) > 0 {
		text := []byte(strings.Join(j.Removed, "\n") + "\n")
		if err := safefile.Write(removedPath(unit), text, safefile.Options{NewMode: 0o600}); err != nil {
			return err
		}
	}
	if err := os.Remove(journalPath(unit)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
