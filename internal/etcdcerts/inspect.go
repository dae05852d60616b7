package etcdcerts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"keelson/internal/parallel"
	"keelson/internal/pki"
	"keelson/internal/safefile"
)

// maxFileSize bounds what is read. A certificate with a thousand names is a twentieth of it.
const maxFileSize = 1 << 20

// Directory is one host's certificate directory, and that host's settings for it.
type Directory struct {
	Path            string
	Files, Self     safefile.Attributes // to enforce on the files, and on the directory
	CAFile, KeyFile string              // the user's own CA, if this host may have it
}

// File is what can be said of a file without revealing a secret.
type File struct {
	Certs    [][]byte `json:"certs,omitempty"`  // DER
	KeyID    string   `json:"key_id,omitempty"` // of the private key in it
	Link     string   `json:"link,omitempty"`   // the node file in this directory that it links to
	BOM      bool     `json:"bom,omitempty"`    // we read past it, but etcd does not
	Misowned bool     `json:"misowned,omitempty"`
}

// identity changes whenever the file's meaning does. A missing file's is empty.
func (f *File) identity() string {
	if f == nil {
		return ""
	}
	return pki.Digest(fmt.Append(bytes.Join(f.Certs, nil), f.KeyID, "/", f.Link))[:32]
}

func (f *File) certs() [][]byte {
	if f == nil {
		return nil
	}
	return f.Certs
}

func (f *File) keyID() string {
	if f == nil {
		return ""
	}
	return f.KeyID
}

// Inspection is the state of one directory.
type Inspection struct {
	Files    map[string]*File `json:"files"`
	Misowned bool             `json:"misowned,omitempty"` // the directory itself
	Now      time.Time        `json:"now"`
	Place    string           `json:"place,omitempty"`  // equal for two hosts only when they are one directory
	InUse    []string         `json:"in_use,omitempty"` // the node files that kube-apiserver reads; see [Directory.NamedIn]
}

// Inspect reads the directory, which need not exist.
func (d Directory) Inspect() (Inspection, error) {
	found := Inspection{Files: map[string]*File{}, Now: time.Now()}
	if err := d.inspectGivenCA(found.Files); err != nil {
		return found, err
	}
	unlock, err := safefile.LockDir(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	defer unlock()
	entries, err := os.ReadDir(d.Path)
	if err != nil {
		return found, err
	}
	found.Place = place(d.Path)
	// Under --check an owner may not exist yet. Then everything differs, and installing names the cause.
	attributes, unknown := d.Files.Numeric()
	differs, err := d.Self.Enforce(d.Path, true)
	found.Misowned = differs || err != nil
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !isOurs(entry.Name()) })
	files, err := parallel.Map(entries, func(entry fs.DirEntry) (*File, error) {
		file, err := d.inspect(entry.Name())
		if err != nil || file == nil || !entry.Type().IsRegular() || d.Files == (safefile.Attributes{}) {
			return file, err
		}
		info, err := entry.Info()
		file.Misowned = unknown != nil || err == nil && attributes.Differ(info)
		return file, err
	})
	for i, file := range files {
		found.Files[entries[i].Name()] = file
	}
	maps.DeleteFunc(found.Files, func(_ string, file *File) bool { return file == nil })
	return found, err
}

func place(dir string) string {
	var stat syscall.Stat_t
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || syscall.Stat(dir, &stat) != nil {
		return ""
	}
	name, _ := os.Hostname()
	return pki.Digest(fmt.Appendf(boot, "%s %d %d", name, stat.Dev, stat.Ino))
}

// NamedIn returns the node files of the directory that a manifest mentions.
func (d Directory) NamedIn(manifest []byte) []string {
	var names []string
	for _, match := range regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(d.Path))+`/(node-[^\s"'/]+\.pem)`).FindAllSubmatch(manifest, -1) {
		names = append(names, string(match[1]))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d Directory) inspectGivenCA(into map[string]*File) error {
	for _, name := range []string{certFile(givenPair), keyFile(givenPair)} {
		if d.pathOf(name) == "" {
			continue
		}
		file, err := d.inspect(name)
		switch {
		case err != nil:
			return err
		case file == nil:
		case name == certFile(givenPair) && pki.Parse(file.Certs) == nil:
			return fmt.Errorf("%s holds no certificate that can be read: give the CA as PEM text", d.CAFile)
		case name == keyFile(givenPair) && file.KeyID == "":
			return fmt.Errorf("%s holds no private key that can be read: give it as PEM text, with no passphrase", d.KeyFile)
		default:
			into[name] = file
		}
	}
	return nil
}

func (d Directory) pathOf(name string) string {
	switch name {
	case certFile(givenPair):
		return d.CAFile
	case keyFile(givenPair):
		return d.KeyFile
	}
	return filepath.Join(d.Path, name)
}

// inspect returns nil for a missing file.
func (d Directory) inspect(name string) (*File, error) {
	if target, err := os.Readlink(d.pathOf(name)); err == nil && strings.HasPrefix(name, "node-") {
		if dir, base := filepath.Split(target); strings.HasPrefix(base, "node-") && (dir == "" || filepath.Clean(dir) == filepath.Clean(d.Path)) {
			return &File{Link: base}, nil
		}
	}
	text, bom, err := d.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err // what we may not read is not thereby damaged
	}
	file := describe(text)
	file.BOM = bom
	return file, nil
}

func describe(text []byte) *File {
	certs, key := pki.Decode(text)
	if key == nil {
		return &File{Certs: certs}
	}
	return &File{Certs: certs, KeyID: pki.KeyID(key.Public())}
}

func (d Directory) read(name string) (text []byte, hadBOM bool, err error) {
	file, err := os.OpenFile(d.pathOf(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	var buffer bytes.Buffer
	buffer.Grow(2048 + bytes.MinRead)
	if size, err := buffer.ReadFrom(io.LimitReader(file, maxFileSize+1)); err != nil {
		return nil, false, err
	} else if size > maxFileSize {
		return nil, false, fmt.Errorf("%s is over the limit of 1 MiB for a certificate or key: move it away", file.Name())
	}
	text, hadBOM = bytes.CutPrefix(buffer.Bytes(), []byte("\ufeff"))
	return text, hadBOM, nil
}

// Keys returns the text of private keys by their IDs, given the file that should hold each.
func (d Directory) Keys(files map[string]string) (map[string][]byte, error) {
	ids := slices.Collect(maps.Keys(files))
	texts, err := parallel.Map(ids, func(id string) ([]byte, error) {
		if !isOurs(files[id]) && files[id] != keyFile(givenPair) {
			return nil, fmt.Errorf("%q is no file of the certificate directory", files[id])
		}
		text, _, err := d.read(files[id])
		if err == nil && describe(text).KeyID != id {
			err = changedError(d.pathOf(files[id]))
		}
		return text, err
	})
	keys := map[string][]byte{}
	for i, id := range ids {
		keys[id] = texts[i]
	}
	return keys, err
}

func changedError(path string) error {
	return fmt.Errorf("%s changed after it was inspected, perhaps by another run, so nothing was written here: run again", path)
}

// Create makes the directory if it is missing. Its parents stay open, or etcd could not reach it.
func (d Directory) Create() error {
	if _, err := os.Stat(d.Path); err == nil {
		return nil
	}
	if _, err := d.Self.Numeric(); err != nil {
		return err
	}
	defer syscall.Umask(syscall.Umask(0o022))
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(d.Path)), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(d.Path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	_, err := d.Self.Enforce(d.Path, false)
	return err
}
