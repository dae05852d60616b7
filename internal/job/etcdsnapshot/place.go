package etcdsnapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CheckWritable returns the error that a new file in a directory, or making that directory, would give.
func CheckWritable(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return CheckWritable(filepath.Dir(dir))
	}
	// With the dot, a file that is no directory fails too.
	if err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

// checkPlace returns nil when a directory can take a file of that size, once the leftovers there are cleared.
func checkPlace(dir string, size int64, leftovers []string) error {
	if err := CheckWritable(dir); err != nil {
		return err
	}
	var cleared int64
	for _, path := range leftovers {
		if info, err := os.Lstat(path); err == nil {
			cleared += info.Size()
		}
	}
	return checkRoomAfter(dir, size, cleared)
}
