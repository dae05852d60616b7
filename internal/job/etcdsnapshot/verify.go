package etcdsnapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"keelson/internal/base/lazy"
)

// Verify reads a whole snapshot, and checks it against the sum at its end.
func Verify(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	// A database is whole pages, so what is left over is the sum. That is etcdutl's own test.
	const sector = 512
	if !info.Mode().IsRegular() || info.Size() < sector || info.Size()%sector != sha256.Size {
		return File{}, fmt.Errorf("%s does not end in a checksum. It is cut short, compressed, or a copy of a "+
			"member's db file: use a file that keelson.kube.etcd_snapshot or `etcdctl snapshot save` wrote", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	computed := sha256.New()
	if _, err := io.CopyN(computed, file, info.Size()-sha256.Size); err != nil {
		return File{}, err
	}
	stated, err := io.ReadAll(file)
	if err != nil {
		return File{}, err
	}
	if !bytes.Equal(stated, computed.Sum(nil)) {
		return File{}, fmt.Errorf("%s is damaged, since its checksum is wrong: use another snapshot", path)
	}
	return File{Path: path, Size: info.Size(), Checksum: hex.EncodeToString(stated), Written: info.ModTime().UTC()}, nil
}

var revisionInName = lazy.Regexp(`/keelson-[^/]*-(\d{8}T\d{6}Z)-r(\d+)[^/]*\.db$`)

// Describe says when a snapshot was taken: by its name if that is one of ours, and else by the file's time.
func (f File) Describe() string {
	if revisionInName().MatchString(f.Path) {
		return fmt.Sprintf("%s, taken at revision %d", f.Path, revisionOf(f.Path))
	} else if f.Written.IsZero() { // the file is gone
		return f.Path
	}
	return fmt.Sprintf("%s, written at %s", f.Path, f.Written.Format("2006-01-02 15:04 MST"))
}
