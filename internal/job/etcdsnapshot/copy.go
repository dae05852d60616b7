package etcdsnapshot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"keelson/internal/base/safefile"
	"keelson/internal/base/seal"
)

// PartSize is how much of a snapshot one message carries.
const PartSize = 8 * megabyte

// Parts returns how many messages carry the file.
func (f File) Parts() int { return int((f.Size + PartSize - 1) / PartSize) }

func (f File) purpose(part int) string {
	return fmt.Sprintf("part %d of snapshot %s", part, f.Checksum)
}

// SealPart reads one part for one recipient. It is sealed because it holds the cluster's Secrets, and Ansible
// logs what it carries.
func (f File) SealPart(part int, recipient, publicKey string) (string, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content := make([]byte, min(PartSize, f.Size-int64(part)*PartSize))
	if _, err := file.ReadAt(content, int64(part)*PartSize); err != nil {
		return "", fmt.Errorf("%s has changed since it was verified: %w", f.Path, err)
	}
	return seal.To(publicKey, f.purpose(part), recipient, content)
}

// Arrival is a copy of a snapshot that comes in parts. Its Path is on this machine.
type Arrival struct {
	File
	Recipient string
}

const (
	workDirPrefix = ".keelson-arriving"
	partsFile     = "parts"
	// abandonedAfter tells a killed run's copy from a live one's, which gets a part every few seconds.
	// No process lasts from one part to the next, so no lock can tell.
	abandonedAfter = 15 * time.Minute
)

// workDir holds the sealing key and the parts so far. Each copy has its own, since runs may share a directory.
func (a Arrival) workDir() string {
	return filepath.Join(filepath.Dir(a.Path), workDirPrefix+"-"+filepath.Base(a.Path))
}

// abandonedIn returns the work directories that killed runs left.
func abandonedIn(dir string) (workDirs []string) {
	all, _ := safefile.List(dir, workDirPrefix, "") // what cannot be listed is left alone
	for _, workDir := range all {
		latest, err := os.Lstat(filepath.Join(workDir, partsFile))
		if err != nil {
			latest, err = os.Lstat(workDir)
		}
		if err == nil && time.Since(latest.ModTime()) > abandonedAfter {
			workDirs = append(workDirs, workDir)
		}
	}
	return workDirs
}

// CheckReceives returns nil when a directory can take a copy of that size. It changes nothing.
func CheckReceives(dir string, size int64) error {
	var leftovers []string
	for _, workDir := range abandonedIn(dir) {
		leftovers = append(leftovers, filepath.Join(workDir, partsFile))
	}
	return checkPlace(dir, size, leftovers)
}

// Expect makes room for the copy, and returns the key to seal its parts to.
func (a Arrival) Expect() (publicKey string, err error) {
	for _, workDir := range abandonedIn(filepath.Dir(a.Path)) {
		_ = os.RemoveAll(workDir) // another user's may stay
	}
	if err := os.RemoveAll(a.workDir()); err != nil {
		return "", err
	}
	if err := CheckRoom(filepath.Dir(a.Path), a.Size); err != nil {
		return "", err
	}
	if err := os.MkdirAll(a.workDir(), 0o700); err != nil {
		return "", err
	}
	key, err := seal.LoadOrCreate(a.workDir())
	if err != nil {
		return "", err
	}
	return key.Public(), nil
}

// Receive adds one part. After the last, it verifies the copy and gives it its name.
func (a Arrival) Receive(part int, sealed string) error {
	key, err := seal.Load(a.workDir())
	if err != nil {
		return err
	}
	content, err := key.Open(a.purpose(part), a.Recipient, sealed)
	if err != nil {
		return err
	}
	if err := CheckRoom(a.workDir(), int64(len(content))); err != nil {
		return errors.Join(err, os.RemoveAll(a.workDir()))
	}
	partial := filepath.Join(a.workDir(), partsFile)
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.NewOffsetWriter(file, int64(part)*PartSize).Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil || part < a.Parts()-1 {
		return err
	}
	defer os.RemoveAll(a.workDir())
	if copied, err := Verify(partial); err != nil || copied.Checksum != a.Checksum {
		return fmt.Errorf("the copy for %s arrived damaged, and was not kept: run again", a.Path)
	}
	if err := os.Rename(partial, a.Path); err != nil {
		return err
	}
	return safefile.SyncDir(filepath.Dir(a.Path))
}
