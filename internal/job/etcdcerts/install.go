package etcdcerts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"keelson/internal/base/parallel"
	"keelson/internal/base/safefile"
)

// Bundle is one host's changes, with the text of the files to write. It holds secrets.
type Bundle struct {
	Changes  []Change          `json:"changes"`
	Texts    map[string][]byte `json:"texts"`
	Evidence Evidence          `json:"evidence"`
}

// Install applies a bundle. It is the only way in which a certificate or key changes.
// Every file is checked and staged before any is put in place, so a bad bundle, a full disk
// or another run's change leaves the directory as it was.
func (d Directory) Install(bundle Bundle) error {
	if len(bundle.Changes) == 0 {
		return nil
	}
	d, err := d.withNumericOwner()
	if err != nil {
		return err
	}
	if err := d.Create(); err != nil {
		return err
	}
	unlock, err := safefile.LockDir(d.Path)
	if err != nil {
		return err
	}
	defer unlock()
	found := Inspection{Files: Files{}}
	if err := d.inspectLocked(&found); err != nil {
		return err
	}
	after, err := d.filesAfter(found.Files, bundle)
	if err != nil {
		return err
	}
	if err := bundle.Evidence.permit(found, d.Host, bundle.Changes, after); err != nil {
		return err
	}
	if _, err := d.ownAttributes().Enforce(d.Path, false); err != nil {
		return err
	}
	staged, err := parallel.Map(bundle.Changes, func(change Change) (*safefile.Staged, error) {
		return d.stage(change, bundle.Texts[change.File])
	})
	defer discard(staged)
	if err != nil {
		return err
	}
	if err := d.keepDisplaced(bundle, found.Files, after); err != nil {
		return err
	}
	for i, change := range bundle.Changes {
		if err := d.commit(change, staged[i], found); err != nil {
			return err
		}
	}
	return safefile.SyncDir(d.Path)
}

// filesAfter returns what the directory would hold. It refuses a bundle that strays from
// the directory, or that was planned for another state of it.
func (d Directory) filesAfter(before Files, bundle Bundle) (Files, error) {
	after := maps.Clone(before)
	for _, change := range bundle.Changes {
		if change.isForFollower() || change.File == theDirectory && change.Action == Repair {
			continue
		}
		if !hasOurName(change.File) || change.Action == Link && !hasOurName(change.Target) {
			return nil, fmt.Errorf("the bundle was refused, as %q is no file of the certificate directory", change.File)
		}
		switch change.Action {
		case Write:
			after[change.File] = describe(bundle.Texts[change.File])
		case Link:
			after[change.File] = &File{Link: change.Target}
		case Remove:
			delete(after, change.File)
		}
		// Another run may have made the very same change.
		if now := before[change.File].fingerprint(); now != change.Was && now != after[change.File].fingerprint() {
			return nil, changedError(d.pathOf(change.File))
		}
	}
	return after, nil
}

func changedError(path string) error {
	return fmt.Errorf("%s changed after it was inspected, perhaps by another run, so nothing was written here: "+
		"run again", path)
}

func discard(staged []*safefile.Staged) {
	for _, file := range staged {
		if file != nil {
			file.Discard()
		}
	}
}

func (d Directory) commit(change Change, staged *safefile.Staged, found Inspection) error {
	switch {
	case staged != nil:
		return staged.Commit()
	case change.isForFollower():
		isIt := func(follower Follower) bool { return follower.Path == change.File }
		return d.relink(found.Followers[slices.IndexFunc(found.Followers, isIt)])
	case change.Action == Remove:
		if err := os.Remove(d.pathOf(change.File)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	case change.File != theDirectory:
		_, err := d.attributesOf(change.File).Enforce(d.pathOf(change.File), false)
		return err
	}
	return nil
}

// stage never writes through a link, which may lead to the host's own pair or to a company's chain.
// It returns nil for a change that needs no staging.
func (d Directory) stage(change Change, text []byte) (*safefile.Staged, error) {
	path := d.pathOf(change.File)
	if change.Action == Link && !change.isForFollower() {
		target, err := filepath.Abs(d.pathOf(change.Target))
		if err != nil {
			return nil, err
		}
		return safefile.StageLink(path, target)
	}
	if change.Action != Write {
		return nil, nil
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return safefile.Stage(path, text, safefile.Options{Attributes: d.attributesOf(change.File)})
	}
	dir, err := os.Stat(d.Path)
	if err != nil {
		return nil, err
	}
	options := safefile.Options{Attributes: d.newAttributes(change.File, dir), NewMode: newMode(change.File, dir)}
	return safefile.StageOverLink(path, text, options)
}

// newMode follows the directory, so that whoever can enter it can read a new file. But no key is for everyone.
func newMode(name string, dir fs.FileInfo) fs.FileMode {
	switch {
	case !isKeyFile(name):
		return dir.Mode().Perm()&0o044 | 0o600
	case isLeafFile(name):
		return dir.Mode().Perm()&0o040 | 0o600
	}
	return 0o600
}

// newAttributes gives a new file the directory's owner and group, where none are set. In root's directory,
// etcd may read its files only through their own owner or group, so there it follows its neighbours.
func (d Directory) newAttributes(name string, dir fs.FileInfo) safefile.Attributes {
	attributes := d.attributesOf(name)
	if os.Geteuid() != 0 {
		return attributes
	}
	const root = "0"
	inherited := safefile.Of(dir)
	for _, neighbour := range []string{certFile(pairOf(name)), keyFile(pairOf(name)), certFile(caPair)} {
		if info, err := os.Lstat(d.pathOf(neighbour)); err == nil && inherited.Owner == root {
			inherited.Owner = safefile.Of(info).Owner
			if inherited.Group == root {
				inherited.Group = safefile.Of(info).Group
			}
		}
	}
	attributes.Owner = cmp.Or(attributes.Owner, inherited.Owner)
	attributes.Group = cmp.Or(attributes.Group, inherited.Group)
	return attributes
}
