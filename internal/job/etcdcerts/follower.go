package etcdcerts

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"keelson/internal/base/safefile"
)

// Follower is a directory in which kubespray gives Calico or Cilium hard links to ca.pem and the host's pair.
// A file is replaced by a rename, which would leave those links on the old one.
type Follower struct {
	Path  string `json:"path"`
	Files Files  `json:"files"` // under the names of the files that they follow
}

// followerLinks pairs each of a follower's names with ours, in the order in which they are made.
func followerLinks(host string) []struct{ theirs, ours string } {
	own := pairName("node", host)
	return []struct{ theirs, ours string }{
		{"ca_cert.crt", certFile(caPair)}, {"key.pem", keyFile(own)}, {"cert.crt", certFile(own)},
	}
}

func (d Directory) inspectFollowers(found *Inspection) {
	for _, path := range d.Followers {
		// Copies on another file system, and symbolic links, are the user's own arrangement.
		if !shareFileSystem(d.Path, path) {
			continue
		}
		follower := Follower{Path: path, Files: Files{}}
		for _, link := range followerLinks(d.Host) {
			info, missing := os.Lstat(filepath.Join(path, link.theirs))
			if missing != nil || !info.Mode().IsRegular() {
				continue
			}
			text, _, _ := readFile(filepath.Join(path, link.theirs))
			follower.Files[link.ours] = describe(text)
			if ours, missing := os.Lstat(d.pathOf(link.ours)); missing == nil && os.SameFile(ours, info) {
				found.Files[link.ours].HardLinks--
			}
		}
		if len(follower.Files) > 0 {
			found.Followers = append(found.Followers, follower)
		}
	}
}

// shareFileSystem takes two directories. On overlayfs a file reports another device than its directory does.
func shareFileSystem(oneDir, otherDir string) bool {
	var one, other syscall.Stat_t
	return syscall.Stat(oneDir, &one) == nil && syscall.Stat(otherDir, &other) == nil && one.Dev == other.Dev
}

// lagsBehind reports whether the follower will differ from the directory once the changes are made.
func (f Follower) lagsBehind(files Files, changes []Change) bool {
	for name, theirs := range f.Files {
		isWritten := slices.ContainsFunc(changes, func(c Change) bool { return c.File == name && c.Action == Write })
		if isWritten || theirs.fingerprint() != files[name].fingerprint() {
			return true
		}
	}
	return false
}

func (d Directory) relink(follower Follower) error {
	for _, link := range followerLinks(d.Host) {
		if follower.Files[link.ours] == nil {
			continue
		}
		if err := safefile.HardLink(d.pathOf(link.ours), filepath.Join(follower.Path, link.theirs)); err != nil {
			return err
		}
	}
	return safefile.SyncDir(follower.Path)
}
