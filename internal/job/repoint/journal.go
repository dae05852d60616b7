package repoint

import (
	"cmp"
	"os"
	"path/filepath"

	"keelson/internal/engine/journal"
)

// debts are what a run owes this host. They are written before a file changes, so that a killed run can be finished.
type debts struct {
	OldLists  *Lists   `json:"old_lists,omitempty"`  // of an API server that has not been seen to come back
	ToRestart []string `json:"to_restart,omitempty"` // programs that have yet to read their kubeconfig again
}

func (m Machine) journalPath() string {
	return filepath.Join(m.Layout.KubernetesDir, ".keelson-endpoints")
}

func (m Machine) readJournal() (debts, error) {
	notes, err := journal.Read(m.journalPath(), func(debts) bool { return true }, "remove it, and run again")
	return *cmp.Or(notes, &debts{}), err
}

func (m Machine) writeJournal(notes debts) error {
	if notes.OldLists == nil && len(notes.ToRestart) == 0 {
		return os.RemoveAll(m.journalPath())
	}
	return journal.Write(m.journalPath(), notes)
}
