package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// HardLink gives the file at source the name path too, in place of whatever has that name.
func HardLink(source, path string) error {
	staged := stagedFor(path)
	defer staged.Discard() // a rename between two names of one file leaves both
	if err := os.Link(source, staged.temporary); err != nil {
		return err
	}
	return staged.Commit()
}

// ClearStaged removes the temporary files that killed writers left in dir. The caller must hold [LockDir].
func ClearStaged(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil // this user can have left nothing there
	}
	for _, entry := range entries {
		if isStaged, _ := filepath.Match(".keelson-*.tmp", entry.Name()); isStaged {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
