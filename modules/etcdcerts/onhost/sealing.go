package onhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/seal"
	"keelson/internal/job/etcdcerts"
)

// What is sealed for one purpose cannot be opened for another.
const (
	ForCollecting = "etcd_certs keys"
	ForInstalling = "etcd_certs bundle"
)

// sealingKeyOf returns the host's key, which it makes if need be. Only an empty directory gets a new one:
// a directory with files may turn out to be another etcd's, so its key lies beside the cached binary.
// A rotation always uses that one, since the directory's may have leaked with the keys that it replaces.
func sealingKeyOf(directory etcdcerts.Directory, kind JobKind) (*seal.Key, error) {
	entries, err := os.ReadDir(directory.Path)
	if err != nil {
		return nil, err
	}
	// Another run may be making the key just now.
	entries = slices.DeleteFunc(entries,
		func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".keelson-") })
	_, missing := os.Lstat(filepath.Join(directory.Path, seal.FileName))
	if kind != Rotating && (missing == nil || len(entries) == 0) {
		return seal.LoadOrCreate(directory.Path)
	}
	binary, err := os.Executable() // its directory is one that the launcher has checked to be private
	if err != nil {
		return nil, err
	}
	return seal.LoadOrCreate(filepath.Dir(binary))
}

// SealFor seals a secret for a host.
func SealFor(host, sealingKey, purpose string, secret any) (string, error) {
	text, err := json.Marshal(secret)
	if err != nil {
		return "", err
	}
	return seal.To(sealingKey, purpose, host, text)
}

// Open is the reverse of [SealFor], on that host.
func Open(directory etcdcerts.Directory, kind JobKind, host, purpose, sealed string, into any) error {
	key, err := seal.Load(directory.Path)
	if binary, unknown := os.Executable(); unknown == nil && (kind == Rotating || errors.Is(err, fs.ErrNotExist)) {
		key, err = seal.Load(filepath.Dir(binary))
	}
	if err != nil {
		return fmt.Errorf("this host's sealing key is gone since it was inspected, so run again: %w", err)
	}
	text, err := key.Open(purpose, host, sealed)
	if err == nil && json.Unmarshal(text, into) != nil {
		err = errors.New("the sealed bundle holds something else than it should, and was refused: run again")
	}
	return err
}
