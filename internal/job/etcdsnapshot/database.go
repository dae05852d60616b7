package etcdsnapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"

	"keelson/internal/base/safefile"
)

// Database is a snapshot, or the file of a member that is stopped.
type Database struct{ *bbolt.Tx }

// ReadDatabase opens one for as long as read takes. A damaged file is an error.
func ReadDatabase(path string, read func(Database) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // bbolt follows a damaged page out of its map
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is damaged: %v", path, cause)
		}
	}()
	file, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: 2 * time.Second})
	if err != nil {
		return fmt.Errorf("%s cannot be opened as a database of etcd's: %w", path, err)
	}
	defer file.Close()
	return file.View(func(tx *bbolt.Tx) error { return read(Database{tx}) })
}

// Writes is the bucket that has each version of each key, under its revision. It is nil before etcd's first start.
func (d Database) Writes() *bbolt.Bucket { return d.Bucket([]byte("key")) }

// Revision returns that of the last write, which a compaction may have removed.
func (d Database) Revision() (revision int64) {
	var stamps [][]byte
	if writes := d.Writes(); writes != nil {
		last, _ := writes.Cursor().Last()
		stamps = append(stamps, last)
	}
	if meta := d.Bucket([]byte("meta")); meta != nil {
		stamps = append(stamps, meta.Get([]byte("scheduledCompactRev")))
	}
	for _, stamp := range stamps {
		if len(stamp) >= 8 {
			revision = max(revision, int64(binary.BigEndian.Uint64(stamp)))
		}
	}
	return revision
}

// TakeStopped saves a snapshot from the file of a member that is stopped, just as the member would have sent it.
func (f Folder) TakeStopped(databasePath string) (path string, err error) {
	unlock, err := f.open()
	if err != nil {
		return "", err
	}
	defer unlock()
	err = ReadDatabase(databasePath, func(database Database) error {
		path = f.PathFor(database.Revision(), time.Now())
		return safefile.Stream(path, func(file io.Writer) error {
			sum := sha256.New()
			if _, err := database.WriteTo(io.MultiWriter(&roomGuard{file: file, dir: f.Dir}, sum)); err != nil {
				return err
			}
			_, err := file.Write(sum.Sum(nil))
			return err
		}, safefile.Options{NewMode: 0o600})
	})
	return path, err
}
