package hosttest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"keelson/internal/base/protobuf"
	"keelson/internal/system/etcd"
)

// Database is what a member's file holds.
type Database struct {
	Writes []etcd.Write      // from revision 1 on; one with no value is a deletion
	Peers  map[string]string // each member's peer URL, by its name
}

// Text returns the file, in etcd's format.
func (d Database) Text(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "db")
	file, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	if err == nil {
		err = errors.Join(file.Update(d.fill), file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	return string(content)
}

// Snapshot returns the file with its sum.
func (d Database) Snapshot(t testing.TB) string {
	text := d.Text(t)
	sum := sha256.Sum256([]byte(text))
	return text + string(sum[:])
}

func (d Database) fill(tx *bbolt.Tx) (err error) {
	writes, _ := tx.CreateBucket([]byte("key"))
	for i, write := range d.Writes {
		stamp := append(binary.BigEndian.AppendUint64(nil, uint64(i+1)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
		if write.Value == "" {
			stamp = append(stamp, 't')
		}
		err = errors.Join(err, writes.Put(stamp, protobuf.Marshal(write)))
	}
	members, _ := tx.CreateBucket([]byte("members"))
	for name, link := range d.Peers {
		text, _ := json.Marshal(map[string]any{"id": 900 + len(link), "name": name, "peerURLs": []string{link}})
		err = errors.Join(err, members.Put([]byte(name), text))
	}
	return err
}
