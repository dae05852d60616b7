package safefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Lock waits until no other writer holds the file at path, which need not exist.
// It locks the file's directory, since a rename replaces the file and a lock file would be litter.
// So a process must not hold two files of one directory at once.
func Lock(path string) (unlock func(), err error) {
	target, err := Resolve(path)
	if err != nil {
		return nil, err
	}
	return LockDir(filepath.Dir(target))
}

// LockDir is [Lock] for every file in dir. The kernel releases the lock when its process dies.
func LockDir(dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", dir, err), file.Close())
	}
	return func() { _ = file.Close() }, nil
}
