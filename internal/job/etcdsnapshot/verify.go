package etcdsnapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"slices"

	"keelson/internal/base/lazy"
)

// Verify reads a whole snapshot, and checks it against the sum at its end.
func Verify(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if !endsInSum(info) {
		return File{}, fmt.Errorf("%s does not end in a checksum. It is cut short, compressed, or a copy of a "+
			"member's db file: use a file that keelson.kube.etcd_snapshot or `etcdctl snapshot save` wrote", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	sum := summer{Hash: sha256.New()}
	if _, err := io.Copy(&sum, file); err != nil {
		return File{}, err
	} else if !sum.isRight() {
		return File{}, fmt.Errorf("%s is damaged, since its checksum is wrong: use another snapshot", path)
	}
	return sum.describe(path, info), nil
}

// endsInSum is etcdutl's own test: a database is whole pages, so what is left over is the sum.
func endsInSum(info os.FileInfo) bool {
	const sector = 512
	return info.Mode().IsRegular() && info.Size() >= sector && info.Size()%sector == sha256.Size
}

// summer hashes all that is written to it but the end, where a snapshot has its sum.
type summer struct {
	hash.Hash
	end []byte
}

func (s *summer) Write(data []byte) (int, error) {
	s.end = append(s.end, data...)
	body := max(0, len(s.end)-sha256.Size)
	_, err := s.Hash.Write(s.end[:body])
	s.end = slices.Delete(s.end, 0, body)
	return len(data), err
}

func (s *summer) isRight() bool { return bytes.Equal(s.end, s.Sum(nil)) }

func (s *summer) describe(path string, info os.FileInfo) File {
	return File{Path: path, Size: info.Size(), Checksum: hex.EncodeToString(s.end), Written: info.ModTime().UTC()}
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
