package etcdhost

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/base/process"
	"keelson/internal/base/safefile"
)

// Data is what a data directory says of itself, whether or not etcd runs.
type Data struct {
	MemberID  uint64 `json:"member_id,string"` // zero when there is no write-ahead log
	ClusterID uint64 `json:"cluster_id,string"`
	// HoldsAnything is false for a missing or empty directory, and for the empty files that a failed start leaves.
	HoldsAnything bool `json:"holds_anything"`
	InUse         bool `json:"in_use"` // an etcd runs on it
}

// ReadData reads the data directory that the settings name.
func (s Settings) ReadData() (Data, error) {
	return readData(filepath.Join(s[DataDir], "member"), s[WALDir])
}

// RestoredOver returns the directories that restores have set aside here.
func (s Settings) RestoredOver() []string {
	dirs, _ := safefile.List(s[DataDir], "member.before-restore-", "") // ReadData tells what is wrong with it
	return dirs
}

// readRestoredOver reads their data, which is of this cluster under its earlier IDs.
func (s Settings) readRestoredOver() (earlier []Data) {
	for _, dir := range s.RestoredOver() {
		if data, err := readData(dir, ""); err == nil && data.ClusterID != 0 {
			earlier = append(earlier, data)
		}
	}
	return earlier
}

func readData(member, walDir string) (Data, error) {
	var data Data
	if err := data.readDatabase(filepath.Join(member, "snap/db")); err != nil {
		return data, err
	}
	snapshots, err := safefile.List(filepath.Join(member, "snap"), "", ".snap")
	if err != nil {
		return data, err
	}
	logs, err := safefile.List(cmp.Or(walDir, filepath.Join(member, "wal")), "", ".wal")
	if err != nil {
		return data, err
	}
	data.HoldsAnything = data.HoldsAnything || len(snapshots) > 0 || len(logs) > 1
	if len(logs) > 0 {
		err = data.readLog(logs[len(logs)-1])
	}
	return data, err
}

func (d *Data) readDatabase(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	d.InUse = errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
	// The file's size says nothing, since it grows in steps of 16 MB. Its first page counts the pages in use.
	const magicAt, magic, pagesAt, pagesWhenNew = 16, 0xED0CDAED, 56, 16
	header := make([]byte, pagesAt+8)
	size, _ := io.ReadFull(file, header) // what cannot be read is taken for data
	isNew := binary.NativeEndian.Uint32(header[magicAt:]) == magic &&
		binary.NativeEndian.Uint64(header[pagesAt:]) <= pagesWhenNew
	d.HoldsAnything = size > 0 && !isNew
	return nil
}

// readLog reads a write-ahead log up to its first entry. It is a series of frames, each a length and a protobuf.
func (d *Data) readLog(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const metadata, entry, largestOther = 1, 2, 1 << 16 // of the other kinds of record, none is long
	for frames := bufio.NewReader(file); ; {
		var header uint64
		if binary.Read(frames, binary.LittleEndian, &header) != nil || header == 0 {
			return nil // the log ends here
		}
		size, padding := header&(1<<56-1), header>>56&7
		frame := make([]byte, min(size, largestOther)+padding)
		if _, err := io.ReadFull(frames, frame); err != nil || size > largestOther {
			d.HoldsAnything = true
			return nil // a long or a torn record is data
		}
		switch numbers, content := decodeProtobuf(frame[:size]); numbers[1] {
		case metadata:
			ids, _ := decodeProtobuf(content)
			d.MemberID, d.ClusterID = ids[1], ids[2]
		case entry, 0:
			d.HoldsAnything = true
			return nil
		}
	}
}

// decodeProtobuf returns a message's numbers by field, and its bytes, which are its last field if it has any.
func decodeProtobuf(message []byte) (numbers map[uint64]uint64, content []byte) {
	numbers = map[uint64]uint64{}
	for {
		tag, tagSize := binary.Uvarint(message)
		value, valueSize := binary.Uvarint(message[max(tagSize, 0):])
		if tagSize <= 0 || valueSize <= 0 {
			return numbers, nil
		}
		if message = message[tagSize+valueSize:]; tag&7 != 0 {
			return numbers, message
		}
		numbers[tag>>3] = value
	}
}

// SetDataAside renames "member" within the data directory, which may itself be a mount point.
// It returns the new name, or the empty string when there was nothing to rename.
func (s Settings) SetDataAside(reason string, now time.Time) (string, error) {
	member := filepath.Join(s[DataDir], "member")
	if _, err := os.Lstat(member); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	aside := fmt.Sprintf("%s.%s-%s", member, reason, now.UTC().Format("20060102T150405Z"))
	if err := os.Rename(member, aside); err != nil { // it never replaces a directory
		return "", err
	}
	return aside, safefile.SyncDir(s[DataDir])
}

// RenameCommand sets the data aside by hand.
func (s Settings) RenameCommand() string {
	member := filepath.Join(s[DataDir], "member")
	return "mv --no-target-directory --backup=numbered " + process.Quote(member) + " " + process.Quote(member+".old")
}
