package etcdrestore

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"keelson/internal/system/etcd"
)

// Etcdutl is the path of etcd's own program for restoring.
type Etcdutl string

// check returns nil when the program is there, and can bump the revision.
func (e Etcdutl) check(ctx context.Context) error {
	output, err := exec.CommandContext(ctx, string(e), "version").Output()
	version := make([]int, 3)
	if err == nil {
		_, err = fmt.Sscanf(string(output), "etcdutl version: %d.%d.%d", &version[0], &version[1], &version[2])
	}
	if err != nil {
		return fmt.Errorf("cannot run %s: install etcdutl 3.5.10 or later, or set etcd_restore_etcdutl: %w", e, err)
	}
	if slices.Compare(version, []int{3, 5, 10}) < 0 {
		return fmt.Errorf("%s is version %d.%d.%d, which cannot bump the revision: install 3.5.10 or later",
			e, version[0], version[1], version[2])
	}
	return nil
}

// restore makes a new data directory. Marking the revision as compacted ends every watch of the old data.
func (e Etcdutl) restore(ctx context.Context, snapshot, dir string, own etcd.Member, intent Intent) error {
	command := exec.CommandContext(ctx, string(e), "snapshot", "restore", snapshot, "--data-dir="+dir,
		"--name="+own.Name, "--initial-advertise-peer-urls="+strings.Join(own.PeerURLs, ","),
		"--initial-cluster="+intent.InitialCluster, "--initial-cluster-token="+intent.Token,
		"--bump-revision="+strconv.FormatInt(intent.Bump, 10), "--mark-compacted")
	if output, err := command.CombinedOutput(); err != nil {
		lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
		return fmt.Errorf("etcdutl could not restore %s: %w: %s", snapshot, err, lines[len(lines)-1])
	}
	return nil
}

// ownLike gives a tree the owner of a directory, since etcd may run as a user of its own.
func ownLike(tree, model string) error {
	info, err := os.Stat(model)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(tree, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	})
}
