package etcdcerts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
)

// maxFileSize bounds what is read. A certificate with a thousand names is a twentieth of it.
const maxFileSize = 1 << 20

// Directory is one host's certificate directory, and that host's settings for it.
type Directory struct {
	Path string

	// These are enforced where they are set.
	Owner, Group               string
	DirMode, CertMode, KeyMode safefile.Mode

	CAFile, CAKeyFile string // the user's own CA, if this host may have it

	Host      string   // the inventory name of the pair that the followers link to
	Followers []string // directories that may be a [Follower]
}

func (d Directory) ownAttributes() safefile.Attributes {
	return safefile.Attributes{Owner: d.Owner, Group: d.Group, Mode: d.DirMode}
}

func (d Directory) attributesOf(name string) safefile.Attributes {
	if isKeyFile(name) {
		return safefile.Attributes{Owner: d.Owner, Group: d.Group, Mode: d.KeyMode}
	}
	return safefile.Attributes{Owner: d.Owner, Group: d.Group, Mode: d.CertMode}
}

// withNumericOwner spares a look-up for each of many files.
func (d Directory) withNumericOwner() (Directory, error) {
	numeric, err := d.ownAttributes().Numeric()
	d.Owner, d.Group = numeric.Owner, numeric.Group
	return d, err
}

func (d Directory) pathOf(name string) string {
	switch name {
	case certFile(givenPair):
		return d.CAFile
	case keyFile(givenPair):
		return d.CAKeyFile
	}
	return filepath.Join(d.Path, name)
}

// read returns a file's text without its byte order mark. The user's own CA may be DER, and comes back as PEM.
func (d Directory) read(name string) (text []byte, hadBOM bool, err error) {
	text, hadBOM, err = readFile(d.pathOf(name))
	if pairOf(name) == givenPair {
		text = pki.ToPEM(text)
	}
	return text, hadBOM, err
}

func readFile(path string) (text []byte, hadBOM bool, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	var buffer bytes.Buffer
	buffer.Grow(2048 + bytes.MinRead) // most files then take one read
	if size, err := buffer.ReadFrom(io.LimitReader(file, maxFileSize+1)); err != nil {
		return nil, false, err
	} else if size > maxFileSize {
		return nil, false, fmt.Errorf("%s is over the limit of 1 MiB for a certificate or key: move it away", path)
	}
	text, hadBOM = bytes.CutPrefix(buffer.Bytes(), []byte("\ufeff"))
	return text, hadBOM, nil
}

// Create makes the directory if it is missing.
func (d Directory) Create() error {
	if _, err := os.Stat(d.Path); err == nil {
		return nil
	}
	if _, err := d.withNumericOwner(); err != nil {
		return err
	}
	if err := createOpen(filepath.Dir(filepath.Clean(d.Path))); err != nil {
		return err
	}
	if err := os.Mkdir(d.Path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	_, err := d.ownAttributes().Enforce(d.Path, false)
	return err
}

// createOpen makes missing directories that anyone can pass, whatever the umask, or etcd could not reach its files.
func createOpen(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := createOpen(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// ClearTemporaryFiles removes what a killed run had staged, which may be private keys.
func (d Directory) ClearTemporaryFiles() error {
	unlock, err := safefile.LockDir(d.Path) // a live run holds it for as long as it has files staged
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	for _, follower := range d.Followers {
		err = errors.Join(err, safefile.ClearStaged(follower))
	}
	return errors.Join(err, safefile.ClearStaged(d.Path))
}

// CheckWritable returns the error that any write to the directory, or making it, would give.
func (d Directory) CheckWritable() error {
	nearest := d.nearestExisting()
	if err := unix.Access(nearest, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", nearest, err)
	}
	return nil
}

// room returns how many small files the directory's file system can still take.
func (d Directory) room() int {
	var disk unix.Statfs_t
	if unix.Statfs(d.nearestExisting(), &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt32 // it does not say, so only a write will tell
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 {
		blocks = disk.Bfree
	}
	const smallFile = 4096
	files := blocks * uint64(disk.Bsize) / smallFile
	if disk.Files > 0 {
		files = min(files, disk.Ffree)
	}
	return int(min(files, math.MaxInt32))
}

func (d Directory) nearestExisting() string {
	path := filepath.Clean(d.Path)
	for {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}
