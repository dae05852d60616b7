package etcdsnapshot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"keelson/internal/safefile"
	"keelson/internal/seal"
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

// workDir holds the sealing key and the parts so far. A run that was killed leaves it to the next.
func (a Arrival) workDir() string { return filepath.Join(filepath.Dir(a.Path), ".keelson-arriving") }

// Expect makes room for the copy, and returns the key to seal its parts to.
func (a Arrival) Expect() (publicKey string, err error) {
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
	partial := filepath.Join(a.workDir(), "parts")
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
