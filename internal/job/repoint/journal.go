package repoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"keelson/internal/base/safefile"
)

// journal is what a run owes this host. It is written before a file changes, so that a killed run can be finished.
type journal struct {
	OldLists  *Lists   `json:"old_lists,omitempty"`  // of an API server that has not been seen to come back
	ToRestart []string `json:"to_restart,omitempty"` // programs that have yet to read their kubeconfig again
}

func (m Machine) journalPath() string {
	return filepath.Join(m.Layout.KubernetesDir, ".keelson-endpoints")
}

func (m Machine) readJournal() (notes journal, err error) {
	text, err := os.ReadFile(m.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return notes, nil
	} else if err == nil && json.Unmarshal(text, &notes) != nil {
		err = fmt.Errorf("%s is damaged: remove it, and run again", m.journalPath())
	}
	return notes, err
}

func (m Machine) writeJournal(notes journal) error {
	if notes.OldLists == nil && len(notes.ToRestart) == 0 {
		return os.RemoveAll(m.journalPath())
	}
	text, err := json.Marshal(notes)
	if err != nil {
		return err
	}
	return safefile.Write(m.journalPath(), text, safefile.Options{NewMode: 0o600})
}
