package etcdsnapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const megabyte = 1 << 20

// Reserve stays free, since the disk may be etcd's too. etcd allocates its log 64 MB at a time, and stops without it.
const Reserve = 256 * megabyte

// Free returns the free bytes where a directory is, or would be made.
func Free(dir string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return Free(filepath.Dir(dir))
	} else if err != nil {
		return 0, fmt.Errorf("%s: %w", dir, err)
	}
	return int64(disk.Bavail) * disk.Bsize, nil
}

// CheckRoom returns nil when a directory can take so many bytes, and still have the [Reserve].
func CheckRoom(dir string, size int64) error { return checkRoomAfter(dir, size, 0) }

func checkRoomAfter(dir string, size, cleared int64) error {
	free, err := Free(dir)
	if free += cleared; err == nil && free < size+Reserve {
		return fmt.Errorf("%s has %d MB free, and needs %d MB and a reserve of %d MB for etcd: make room there",
			dir, free/megabyte, (size+megabyte-1)/megabyte, Reserve/megabyte)
	}
	return err
}

// roomGuard ends a write when something else fills the disk meanwhile.
type roomGuard struct {
	file      io.Writer
	dir       string
	unchecked int
}

func (g *roomGuard) Write(data []byte) (int, error) {
	if g.unchecked += len(data); g.unchecked > 4*megabyte {
		if err := CheckRoom(g.dir, 0); err != nil {
			return 0, err
		}
		g.unchecked = 0
	}
	return g.file.Write(data)
}
