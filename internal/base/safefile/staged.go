package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

// List returns the paths in dir whose names begin and end so, sorted. A missing directory has none.
func List(dir, prefix, suffix string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// ListStaged returns the temporary files in dir, of writers that were killed or are at work.
func ListStaged(dir string) ([]string, error) {
	paths, err := List(dir, ".keelson-", ".tmp")
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil // this user can have left nothing there
	}
	return paths, err
}

// ClearStaged removes the temporary files that killed writers left in dir. The caller must hold [LockDir].
func ClearStaged(dir string) error {
	paths, err := ListStaged(dir)
	for _, path := range paths {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
