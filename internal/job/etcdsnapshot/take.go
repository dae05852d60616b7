// Package etcdsnapshot saves etcd's database in a file that etcdutl can restore.
//
// The file is the database, followed by its SHA-256. It is streamed to disk, so memory does not grow with it,
// and it gets its name only when that sum is right.
package etcdsnapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"keelson/internal/base/lazy"
	"keelson/internal/base/safefile"
	"keelson/internal/system/etcd"
)

// File is a verified snapshot.
type File struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Checksum string    `json:"checksum"` // the SHA-256 at its end
	Written  time.Time `json:"written"`
}

// Folder is a directory of snapshots on this host.
type Folder struct {
	Dir string
	// Occasion marks a snapshot that another job takes for safety, such as "before-restore". None such is pruned.
	Occasion string
}

// stamp is the time in a name. Stamps sort as their times do.
func stamp(t time.Time) string { return t.UTC().Format("20060102T150405Z") }

var notInName = lazy.Regexp(`[^\w.-]`)

// prefix has the host's name, so that hosts which share a directory leave each other's files alone.
func (f Folder) prefix() string {
	host, _ := os.Hostname() // the kernel always has one
	return "keelson-" + notInName().ReplaceAllString(host, "_") + "-"
}

// PathFor returns the name of a snapshot that is taken now.
func (f Folder) PathFor(revision int64, now time.Time) string {
	name := fmt.Sprintf("%s%s-r%d", f.prefix(), stamp(now), revision)
	if f.Occasion != "" {
		name += "-" + f.Occasion
	}
	return filepath.Join(f.Dir, name+".db")
}

// CheckTakes returns nil when the folder can take a snapshot of that size. It changes nothing.
func (f Folder) CheckTakes(size int64) error {
	leftovers, _ := safefile.ListStaged(f.Dir) // what cannot be listed frees no room
	return checkPlace(f.Dir, size, leftovers)
}

// ClearLeftovers removes the partial snapshots of killed runs.
func (f Folder) ClearLeftovers() error {
	if leftovers, err := safefile.ListStaged(f.Dir); len(leftovers) == 0 {
		return err
	}
	unlock, err := f.open()
	if err == nil {
		unlock()
	}
	return err
}

// Take saves a snapshot of one member.
func (f Folder) Take(ctx context.Context, member etcd.Client) (File, error) {
	status, err := member.Status(ctx)
	if err != nil {
		return File{}, err
	}
	unlock, err := f.open()
	if err != nil {
		return File{}, err
	}
	defer unlock()
	if err := CheckRoom(f.Dir, status.DBSize); err != nil {
		return File{}, err
	}
	var taken File
	path := f.PathFor(status.Revision, time.Now())
	if _, err := os.Lstat(path); err == nil { // another run took it in this second, and may be fetching it
		time.Sleep(time.Second)
		path = f.PathFor(status.Revision, time.Now())
	}
	var interruption error
	sum := summer{Hash: sha256.New()}
	err = safefile.Stream(path, func(file io.Writer) error {
		interruption = member.Snapshot(ctx, io.MultiWriter(&roomGuard{file: file, dir: f.Dir}, &sum))
		return interruption
	}, safefile.Options{NewMode: 0o600, Validate: func(written string) error {
		info, err := os.Stat(written)
		if err != nil || !sum.isRight() || !endsInSum(info) {
			return fmt.Errorf("the snapshot from %s arrived damaged, and was not kept: run again", member.URL())
		}
		taken = sum.describe(path, info)
		return nil
	}})
	taken.Path = path
	if etcd.Refused(interruption) { // the file is not at fault
		return taken, interruption
	}
	return taken, err
}

// open makes the directory, takes its lock, and clears what a killed run left there.
func (f Folder) open() (unlock func(), err error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return nil, err
	}
	if unlock, err = safefile.LockDir(f.Dir); err != nil {
		return nil, err
	}
	if err := safefile.ClearStaged(f.Dir); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
