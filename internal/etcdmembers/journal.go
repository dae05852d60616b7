package etcdmembers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"keelson/internal/etcdhost"
	"keelson/internal/safefile"
)

// Journal says that a run has begun to change the members. It holds what a second run could not see in etcd:
// that the API servers' endpoints may lag, and whose units are still to be stopped.
type Journal struct {
	Version int         `json:"version"`
	Leaving []Departure `json:"leaving"`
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
	text, err := os.ReadFile(journalPath(unit))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var journal Journal
	if json.Unmarshal(text, &journal) != nil || journal.Version != journalVersion {
		return nil, fmt.Errorf("%s is damaged, or of a later release: remove it, and run keelson.kube.kubeadm_endpoints",
			journalPath(unit))
	}
	return &journal, nil
}

func (j *Journal) write(unit etcdhost.Unit) error {
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return safefile.Write(journalPath(unit), text, safefile.Options{NewMode: 0o600})
}

func removeJournal(unit etcdhost.Unit) error {
	if err := os.Remove(journalPath(unit)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
