package etcdcerts

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/parallel"
	"keelson/internal/pki"
	"keelson/internal/safefile"
)

// Install applies a bundle. Every file is checked and staged before any is put in place,
// so a bad bundle, a full disk or another run's change leaves the directory as it was.
func (d Directory) Install(bundle Bundle) error {
	if len(bundle.Changes) == 0 {
		return nil
	}
	var err error
	if d.Files, err = d.Files.Numeric(); err != nil {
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
	if err := d.check(bundle); err != nil {
		return err
	}
	if _, err := d.Self.Enforce(d.Path, false); err != nil {
		return err
	}
	self, err := os.Stat(d.Path)
	if err != nil {
		return err
	}
	staged, err := parallel.Map(bundle.Changes, func(change Change) (*safefile.Staged, error) {
		return d.stage(change, bundle.Texts[change.File], self)
	})
	defer func() {
		for _, file := range staged {
			if file != nil {
				file.Discard()
			}
		}
	}()
	if err == nil {
		err = d.keepDisplacedCA(bundle)
	}
	for i, change := range bundle.Changes {
		switch {
		case err != nil:
			return err
		case staged[i] != nil:
			err, staged[i] = staged[i].Commit(), nil
		case change.Action == Remove:
			if err = os.Remove(d.pathOf(change.File)); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		case change.File != ".":
			_, err = d.Files.Enforce(d.pathOf(change.File), false)
		}
	}
	return cmp.Or(err, safefile.SyncDir(d.Path))
}

// check refuses a bundle that strays from the directory, was planned for another state of it,
// or would leave a certificate without its key or its CA.
func (d Directory) check(bundle Bundle) error {
	after := func(name string) *File {
		text, ok := bundle.Texts[name]
		if !ok {
			text, _, _ = d.read(name)
		}
		return describe(text)
	}
	trusted := pki.Parse(after(certFile(caPair)).Certs)
	_, err := parallel.Map(bundle.Changes, func(change Change) (none struct{}, _ error) {
		if change.File == "." && change.Action == Repair {
			return none, nil
		}
		refuse := func(why string) error {
			return fmt.Errorf("the bundle was refused, as %q %s: run again", change.File, why)
		}
		if !isOurs(change.File) || change.Action == Link && !isOurs(change.Target) {
			return none, refuse("is no file of the certificate directory")
		}
		have, err := d.inspect(change.File)
		if err != nil {
			return none, err
		}
		// Another run may have made the very same change.
		done := map[string]*File{Link: {Link: change.Target}, Repair: have}[change.Action]
		if change.Action == Write {
			done = after(change.File)
		}
		if have.identity() != change.Was && have.identity() != done.identity() {
			return none, changedError(d.pathOf(change.File))
		}
		certs := pki.Parse(done.certs())
		switch {
		case change.Action != Write:
		case len(certs) == 0 && done.KeyID == "":
			return none, refuse("holds no certificate or key")
		case done.KeyID != "" || !leafFile.MatchString(change.File):
		case after(keyFile(strings.TrimSuffix(change.File, ".pem"))).KeyID != pki.KeyID(certs[0].PublicKey):
			return none, refuse("does not match its key")
		case !slices.ContainsFunc(trusted, func(ca *x509.Certificate) bool { return pki.SignedBy(certs[0], ca) }):
			return none, refuse("is not from this host's CA")
		}
		return none, nil
	})
	return err
}

// stage never writes through a link, which may lead to the host's own pair or to a company's chain.
func (d Directory) stage(change Change, text []byte, dir fs.FileInfo) (*safefile.Staged, error) {
	path := d.pathOf(change.File)
	if change.Action == Link {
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
		return safefile.Stage(path, text, safefile.Options{Attributes: d.Files})
	}
	// A new file follows its directory, so whoever can enter that can read it. But keys are never for everyone.
	mode := dir.Mode().Perm()&0o044 | 0o600
	if change.File == keyFile(caPair) || change.File == keyFile(nextPair) {
		mode = 0o600
	} else if strings.HasSuffix(change.File, "-key.pem") {
		mode &^= 0o004
	}
	attributes := d.Files
	if os.Geteuid() == 0 {
		inherited := safefile.Of(dir)
		// In root's directory, etcd may read its files only through their owner or group.
		for _, neighbour := range []string{strings.Replace(change.File, "-key.pem", ".pem", 1), keyFile(strings.TrimSuffix(change.File, ".pem")), certFile(caPair)} {
			if info, err := os.Lstat(d.pathOf(neighbour)); err == nil && inherited.Owner == "0" {
				inherited.Owner = safefile.Of(info).Owner
				if inherited.Group == "0" {
					inherited.Group = safefile.Of(info).Group
				}
			}
		}
		attributes.Owner, attributes.Group = cmp.Or(attributes.Owner, inherited.Owner), cmp.Or(attributes.Group, inherited.Group)
	}
	return safefile.StageOverLink(path, text, safefile.Options{Attributes: attributes, NewMode: mode})
}

// keepDisplacedCA saves whatever is about to leave ca.pem or ca-key.pem, readable or not, as ca-old-ID.
// A CA's two files get the same ID. A client keeps nothing of a rotation: the members have that.
func (d Directory) keepDisplacedCA(bundle Bundle) error {
	oldKey, _, noKey := d.read(keyFile(caPair))
	nextKey, _, _ := d.read(keyFile(nextPair))
	backups := map[string][]byte{}
	oldPair := func(id string) string { return "ca-old-" + id[:12] }
	for _, change := range bundle.Changes {
		if change.Action != Write || leafFile.MatchString(change.File) {
			continue
		}
		incoming := describe(bundle.Texts[change.File])
		id := describe(oldKey).KeyID
		stays := id != "" && (id == incoming.KeyID || id == describe(nextKey).KeyID)
		if change.File == keyFile(caPair) && !stays && len(oldKey) > 0 {
			backups[keyFile(oldPair(cmp.Or(id, pki.Digest(oldKey))))] = oldKey
		}
		if change.File == certFile(caPair) && (noKey == nil || len(nextKey) > 0 || change.Reason != "rotation") {
			text, _, _ := d.read(change.File)
			if old := describe(text); len(text) > 0 && (old.KeyID != "" || pki.Parse(old.Certs) == nil) {
				backups[certFile(oldPair(pki.Digest(text)))] = text
			}
			for _, cert := range pki.Parse(describe(text).Certs) {
				if !slices.ContainsFunc(pki.Parse(incoming.Certs), cert.Equal) {
					backups[certFile(oldPair(pki.KeyID(cert.PublicKey)))] = pki.Encode(cert.Raw)
				}
			}
		}
	}
	for name, text := range backups {
		staged, err := safefile.StageOverLink(d.pathOf(name), text, safefile.Options{NewMode: 0o600})
		if err != nil {
			return err
		}
		if err := cmp.Or(staged.Commit(), safefile.SyncDir(d.Path)); err != nil {
			return err
		}
	}
	return nil
}
