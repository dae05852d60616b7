package safefile

import (
	"errors"
	"io"
	"os"
)

// overwrite changes a file in place. It is not atomic, but after an error such as a full disk, the file is as it was.
func overwrite(target string, data []byte, options Options) error {
	if err := options.Vet(data); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	// The part that needs new room goes first, so that a full disk stops the write before any old byte is lost.
	shared := min(len(old), len(data))
	if err := writeAt(file, data[shared:], shared); err != nil {
		return errors.Join(writeError(target, err), afterChange(file.Truncate(int64(len(old)))))
	}
	// A copy-on-write file system needs room for the rest too.
	if err := writeAt(file, data[:shared], 0); err != nil {
		restored := errors.Join(file.Truncate(int64(len(old))), writeAt(file, old, 0))
		return errors.Join(writeError(target, err), afterChange(restored))
	}
	if err := errors.Join(file.Truncate(int64(len(data))), flush(file)); err != nil {
		return afterChange(err)
	}
	_, err = options.applyTo(file)
	return afterChange(err)
}

// writeAt also flushes, since a network file system reports a full disk only then.
func writeAt(file *os.File, data []byte, offset int) error {
	if _, err := file.WriteAt(data, int64(offset)); err != nil {
		return err
	}
	return flush(file)
}
