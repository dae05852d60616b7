// Package safefile is the one place that writes files.
//
// A write goes to a temporary file beside its target, which is synced and renamed
// over it, so a reader, a full disk or a kill finds the old content or the new and
// never a mix. The new file keeps the old one's owner, mode and extended attributes,
// and a symbolic link stays a link: the file it leads to is what changes.
//
// To read, change and write a file without losing another writer's edit, hold [Lock]
// throughout.
package safefile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Options adjust a [Write]. The zero value keeps what is there.
type Options struct {
	Attributes
	// NewMode is the mode of a file that did not exist, before Attributes.Mode
	// applies. Zero means 0666 less the umask.
	NewMode fs.FileMode
	// Validate is given the complete temporary file; its error stops the write.
	Validate func(path string) error
	// Unsafe allows overwriting in place where a rename is refused, as on a bind-mounted file.
	Unsafe bool
}

// ErrChanged is wrapped by an error of [Write] that came when the file was no longer as before.
var ErrChanged = errors.New("the file was changed, but the write did not finish")

func afterChange(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrChanged, err)
	}
	return nil
}

// Write replaces or creates the file at path. The caller must hold [Lock], or otherwise be its only writer.
func Write(path string, data []byte, options Options) error {
	target, err := Resolve(path)
	if err != nil {
		return err
	}
	staged, err := stage(target, target, fromBytes(data), options)
	if err == nil {
		err = staged.Commit()
	}
	if err == nil {
		return afterChange(SyncDir(filepath.Dir(target)))
	}
	if !errors.Is(err, syscall.EBUSY) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return err
	}
	if !options.Unsafe {
		return fmt.Errorf("%s cannot be replaced atomically, and is unchanged: %w", path, err)
	}
	return overwrite(target, data, options)
}

// WriteWithDir is [Write] for a file whose directory may be missing, and is then made with dirMode.
func WriteWithDir(path string, data []byte, dirMode fs.FileMode, options Options) error {
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	return Write(path, data, options)
}

// Symlink puts a symbolic link at path, in place of whatever has that name.
func Symlink(path, destination string) error {
	staged, err := StageLink(path, destination)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// Stream is [Write] for content that is too large for memory. When fill fails, no file gets the name.
func Stream(path string, fill func(io.Writer) error, options Options) error {
	staged, err := stage(path, "", fill, options)
	if err == nil {
		err = staged.Commit()
	}
	if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func fromBytes(data []byte) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	}
}

// Staged is a complete file that waits beside its target. Staging several before
// committing any means that a full disk changes none of them.
type Staged struct{ temporary, target string }

// Stage does all of a [Write] but the rename. Follow the commits with [SyncDir].
func Stage(path string, data []byte, options Options) (*Staged, error) {
	target, err := Resolve(path)
	if err != nil {
		return nil, err
	}
	return stage(target, target, fromBytes(data), options)
}

// StageOverLink is [Stage] for a path where a symbolic link is to be replaced, not followed.
func StageOverLink(path string, data []byte, options Options) (*Staged, error) {
	return stage(path, "", fromBytes(data), options)
}

// StageLink stages a symbolic link at path, which will replace whatever is there.
func StageLink(path, destination string) (*Staged, error) {
	staged := stagedFor(path)
	return staged, os.Symlink(destination, staged.temporary)
}

// Commit renames the staged file into place.
func (s *Staged) Commit() error {
	err := os.Rename(s.temporary, s.target)
	if err != nil {
		s.Discard()
	}
	return err
}

// Discard removes the staged file, if it is still there.
func (s *Staged) Discard() { _ = os.Remove(s.temporary) }

// stagedFor names the temporary file after its target, so the next write clears what a killed
// one left. The leading dot keeps kubelet from taking it for a static manifest.
func stagedFor(target string) *Staged {
	dir, name := filepath.Split(target)
	digest := sha256.Sum256([]byte(name))
	staged := &Staged{temporary: fmt.Sprintf("%s.keelson-%x.tmp", dir, digest[:8]), target: target}
	staged.Discard()
	return staged
}

// stage takes the attributes of the file model, where that exists.
func stage(target, model string, fill func(io.Writer) error, options Options) (_ *Staged, err error) {
	old, err := os.Stat(model)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if old != nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: move it away, or name another", model)
	}
	mode := fs.FileMode(0o600)
	if old == nil && options.NewMode == 0 {
		mode = 0o666
	}
	staged := stagedFor(target)
	file, err := os.OpenFile(staged.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, writeError(target, err)
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			staged.Discard()
		}
	}()
	// Attributes come before content, so that nobody can read a secret meanwhile.
	if old != nil {
		err = inherit(file, model, old)
	} else if options.NewMode != 0 {
		err = file.Chmod(options.NewMode)
	}
	if err == nil {
		_, err = options.applyTo(file)
	}
	if err == nil {
		err = fill(file)
	}
	if err == nil {
		err = flush(file)
	}
	if err != nil {
		return nil, writeError(target, err)
	}
	if options.Validate != nil {
		err = options.Validate(staged.temporary)
	}
	return staged, err
}

// writeError names the target in place of the temporary file.
func writeError(target string, err error) error {
	if failure, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has its own explanation
		err = failure.Err
	}
	return fmt.Errorf("cannot write %s: %w", target, err)
}

// Copy copies the file at path, with its attributes.
func Copy(path, destination string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	staged, err := stage(destination, path, fromBytes(data), Options{})
	if err != nil {
		return err
	}
	return staged.Commit()
}

// Resolve follows symbolic links to the file that path stands for, which need not exist yet.
func Resolve(path string) (string, error) {
	for range 40 { // the kernel's own limit
		// Split, unlike Dir and Join, leaves "link/.." for the file system to resolve.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", fmt.Errorf("cannot enter the directory of %s: %w", path, err)
		}
		path = filepath.Join(dir, name)
		destination, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link
		}
		if path = destination; !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
	}
	return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
}

// SyncDir makes the renames and removals in dir survive a power cut.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(flush(file), file.Close())
}

// flush is fsync, where the file system has it. The shared folders of virtual machines often do not.
func flush(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
