package etcdcerts

import (
	"cmp"
	"maps"
	"slices"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
)

// keepDisplaced saves what a bundle would overwrite and no member could give back.
func (d Directory) keepDisplaced(bundle Bundle, before, after Files) error {
	kept, err := bundle.displaced(before, after, func(name string) ([]byte, error) {
		text, _, err := d.read(name)
		return text, err
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		staged, err := safefile.StageOverLink(d.pathOf(name), kept[name], safefile.Options{NewMode: 0o600})
		if err != nil {
			return err
		}
		if err := cmp.Or(staged.Commit(), safefile.SyncDir(d.Path)); err != nil {
			return err
		}
	}
	return nil
}

// displaced returns those files, under their new names. What leaves ca.pem or ca-key.pem becomes
// the pair ca-old-ID. A stray ca-next, and a pair from another issuer, become displaced-ID.pem.
func (bundle Bundle) displaced(before, after Files, read func(name string) ([]byte, error)) (map[string][]byte, error) {
	kept := map[string][]byte{}
	for _, change := range bundle.Changes {
		old := before[change.File]
		if change.Action != Write && change.Action != Link || old == nil || old.isLink() {
			continue
		}
		text, err := read(change.File)
		if err != nil {
			return nil, err
		}
		switch {
		case len(text) == 0 || old.fingerprint() == after[change.File].fingerprint():
		case change.File == keyFile(caPair):
			if old.KeyID == "" || old.KeyID != after[keyFile(nextPair)].keyID() {
				kept[keyFile(retiredPair(cmp.Or(old.KeyID, pki.Digest(text))))] = text
			}
		case change.File == certFile(caPair):
			// A client keeps nothing of a rotation: the members have that.
			if change.Reason != Rotation || after[keyFile(caPair)] != nil {
				maps.Copy(kept, retiredCAs(text, after))
			}
		case !isLeafFile(change.File) || isFromAnotherIssuer(pairOf(change.File), before, bundle.Evidence):
			kept["displaced-"+pki.Digest(text)[:12]+".pem"] = text
		}
	}
	return kept, nil
}

// retiredPair gives a CA's two files one name, when it gets the ID of the key.
func retiredPair(id string) string { return retiredPrefix + id[:12] }

// retiredCAs returns the files that keep what leaves ca.pem.
func retiredCAs(text []byte, after Files) map[string][]byte {
	kept, old := map[string][]byte{}, describe(text)
	if old.KeyID != "" || old.cert() == nil {
		kept[certFile(retiredPair(pki.Digest(text)))] = text
	}
	for _, cert := range old.certs() {
		if !after.trusts(cert) {
			kept[certFile(retiredPair(pki.KeyIDOf(cert)))] = pki.Encode(cert.Raw)
		}
	}
	return kept
}

func isFromAnotherIssuer(pair string, files Files, evidence Evidence) bool {
	cert := files[certFile(pair)].cert()
	return cert != nil && !evidence.issued(cert)
}
