package etcdcerts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"keelson/internal/base/parallel"
	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
)

// Inspection is the state of one directory.
type Inspection struct {
	Files     Files      `json:"files"`               // those with our names, and the user's own CA
	Retired   [][]byte   `json:"retired,omitempty"`   // the CAs in ca-old-*.pem
	Strangers []string   `json:"strangers,omitempty"` // other certificates and keys; looked for only with no CA here
	Followers []Follower `json:"followers,omitempty"`
	InUse     []string   `json:"in_use,omitempty"` // the node files that kube-apiserver reads; see [Directory.NamedIn]

	WrongAttributes bool   `json:"wrong_attributes,omitempty"` // of the directory itself
	Room            int    `json:"room"`                       // how many more files fit
	Unwritable      string `json:"unwritable,omitempty"`       // why; the caller fills it from [Directory.CheckWritable]

	Now         time.Time `json:"now"`
	DirectoryID string    `json:"directory_id,omitempty"` // equal for two hosts only when they share one directory
}

// Inspect reads the directory, which need not exist.
func (d Directory) Inspect() (Inspection, error) {
	found := Inspection{Files: Files{}, Now: time.Now(), Room: d.room()}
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
	return found, d.inspectLocked(&found)
}

func (d Directory) inspectLocked(found *Inspection) error {
	entries, err := os.ReadDir(d.Path)
	if err != nil {
		return err
	}
	var ours, others []string
	for _, entry := range entries {
		if hasOurName(entry.Name()) {
			ours = append(ours, entry.Name())
		} else if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".keelson-") {
			others = append(others, entry.Name())
		}
	}
	if err := d.inspectOurs(ours, found.Files); err != nil {
		return err
	}
	d.inspectOthers(others, found)
	d.inspectFollowers(found)
	differs, err := d.ownAttributes().Enforce(d.Path, true)
	found.WrongAttributes, found.DirectoryID = differs || err != nil, directoryID(d.Path)
	return nil
}

func (d Directory) inspectOurs(names []string, into Files) error {
	// Under --check an owner may not exist yet. Then everything differs, and installing names the cause.
	numeric, unknownOwner := d.withNumericOwner()
	files, err := parallel.Map(names, func(name string) (*File, error) {
		file, err := d.inspectFile(name)
		if info, missing := os.Lstat(d.pathOf(name)); file != nil && missing == nil && info.Mode().IsRegular() {
			file.WrongAttributes = unknownOwner != nil || numeric.attributesOf(name).Differ(info)
			file.HardLinks = int(info.Sys().(*syscall.Stat_t).Nlink) - 1
		}
		return file, err
	})
	for i, file := range files {
		if file != nil {
			into[names[i]] = file
		}
	}
	return err
}

func (d Directory) inspectOthers(names []string, found *Inspection) {
	hasCA := found.Files.trusted() != nil
	for _, name := range names {
		isRetired := strings.HasPrefix(name, retiredPrefix) && !isKeyFile(name)
		if hasCA && !isRetired {
			continue
		}
		text, _, _ := d.read(name) // it is not ours, so it need not be readable
		if isRetired {
			found.Retired = append(found.Retired, describe(text).Certs...)
		}
		if !hasCA && pki.HoldsCertificateOrKey(text) {
			found.Strangers = append(found.Strangers, name)
		}
	}
}

func directoryID(dir string) string {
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
	nodeFile := regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(d.Path)) + `/(node-[^\s"'/]+\.pem)`)
	var names []string
	for _, match := range nodeFile.FindAllSubmatch(manifest, -1) {
		names = append(names, string(match[1]))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d Directory) inspectGivenCA(into Files) error {
	for _, name := range []string{certFile(givenPair), keyFile(givenPair)} {
		if d.pathOf(name) == "" {
			continue
		}
		file, err := d.inspectFile(name)
		switch {
		case err != nil:
			return err
		case file == nil: // another member may have it
		case !isKeyFile(name) && file.cert() == nil:
			return fmt.Errorf("%s holds no certificate that can be read: give the CA as PEM or DER", d.CAFile)
		case isKeyFile(name) && file.KeyID == "":
			return fmt.Errorf("%s holds no private key that can be read: give it as PEM or DER, with no passphrase",
				d.CAKeyFile)
		default:
			into[name] = file
		}
	}
	return nil
}

// inspectFile returns nil for a missing file.
func (d Directory) inspectFile(name string) (*File, error) {
	if target := d.linkTarget(name); target != "" {
		return &File{Link: target}, nil
	}
	text, hadBOM, err := d.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err // what we may not read is not thereby damaged
	}
	file := describe(text)
	file.BOM = hadBOM
	return file, nil
}

// linkTarget returns the node file of this directory that another links to, if it does.
func (d Directory) linkTarget(name string) string {
	if !strings.HasPrefix(name, "node-") {
		return ""
	}
	target, _ := os.Readlink(d.pathOf(name)) // empty for a plain file
	own, _ := filepath.Abs(d.Path)
	dir, base := filepath.Split(target)
	if strings.HasPrefix(base, "node-") && (dir == "" || filepath.Clean(dir) == own) {
		return base
	}
	return ""
}
