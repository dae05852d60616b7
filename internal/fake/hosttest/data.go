package hosttest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// WriteData makes a data directory that has a member's IDs and one entry, in etcd's formats.
func WriteData(t testing.TB, dir string, memberID, clusterID uint64) {
	const metadata, entry = 1, 2
	ids := binary.AppendUvarint(append(binary.AppendUvarint([]byte{1 << 3}, memberID), 2<<3), clusterID)
	var log []byte
	for _, record := range [][]byte{
		append([]byte{1 << 3, metadata, 3<<3 | 2, byte(len(ids))}, ids...),
		{1 << 3, entry},
	} {
		log = append(binary.LittleEndian.AppendUint64(log, uint64(len(record))), record...)
	}
	WriteFile(t, filepath.Join(dir, "member/wal/0-0.wal"), string(log))
	WriteFile(t, filepath.Join(dir, "member/snap/db"), "")
}

// WriteFile writes a file that may also be run, and makes its directories.
func WriteFile(t testing.TB, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Error(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Error(err)
	}
}
