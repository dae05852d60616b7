package etcdcerts

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
)

// Evidence holds the one rule that every change passes:
//
//	A file is replaced or removed only when it is shown to be ours, and the new one is shown to be better:
//	from the right issuer, with the right key, and valid now. What is not understood is left alone, and named.
//
// [Directory.Install] applies it with [Evidence.permit], on the host, under the directory's lock. The planner asks
// the same questions beforehand, so that --check predicts a refusal and the other hosts are still served.
type Evidence struct {
	Now time.Time `json:"now"` // on which the controller and the members agree
	CAs [][]byte  `json:"cas"` // the cluster's: the current one, the next one, and those that rotations retired
}

// permit returns nil when every change may be made. after holds the files as they would then be.
func (e Evidence) permit(found Inspection, host string, changes []Change, after Files) error {
	var replaced []string
	for _, change := range changes {
		if change.Action == Write || change.Action == Link {
			replaced = append(replaced, change.File)
		}
	}
	if err := e.checkHostIsOurs(found.Files, replaced); err != nil {
		return err
	}
	for _, change := range changes {
		var err error
		switch {
		case change.isForFollower():
			isOurs := func(f Follower) bool { return f.Path == change.File && e.isOurFollower(f, host) }
			if !slices.ContainsFunc(found.Followers, isOurs) {
				err = errors.New("holds no pair of this host's")
			}
		case change.Action == Write:
			err = e.checkBetter(change.File, after)
		case change.Action == Link:
			err = e.checkBetter(change.Target, after)
		case change.Action == Remove && found.Files[change.File] != nil && !e.mayRemove(change.File, found.Files):
			err = errors.New("is not shown to be ours")
		case change.Action == Remove && change.File == keyFile(nextPair):
			if id := found.Files[change.File].keyID(); id != "" && id != after[keyFile(caPair)].keyID() {
				err = errors.New("is not in ca-key.pem yet")
			}
		}
		if err != nil {
			return fmt.Errorf("the bundle was refused, as %q %w: run again", change.File, err)
		}
	}
	return nil
}

// checkHostIsOurs refuses a directory that serves another etcd, or that holds only what another CA made.
// In a directory that is ours, the names that the inventory gives out are ours too, whatever is under them.
func (e Evidence) checkHostIsOurs(files Files, replaced []string) error {
	trusted := files.trusted()
	foreignCAs := slices.DeleteFunc(slices.Clone(trusted), e.isOurCA)
	isOurs := len(foreignCAs) < len(trusted)
	if isOurs && len(foreignCAs) == 0 {
		return nil
	}
	var working, unknown []string // what a foreign CA here vouches for, and what else would be lost
	for _, name := range slices.Sorted(maps.Keys(files)) {
		cert := files[name].cert()
		switch {
		case name == keyFile(caPair):
			if slices.ContainsFunc(foreignCAs, func(ca *x509.Certificate) bool { return files.hasKeyFor(caPair, ca) }) {
				working = append(working, name)
			}
		case name == certFile(caPair) && len(foreignCAs) > 0:
			unknown = append(unknown, name)
		case !isLeafFile(name) || cert == nil:
		case e.issued(cert):
			isOurs = true
		case slices.ContainsFunc(foreignCAs, func(ca *x509.Certificate) bool { return pki.SignedBy(cert, ca) }):
			working = append(working, name)
		case slices.Contains(replaced, name):
			unknown = append(unknown, name)
		}
	}
	if len(working) == 0 && (isOurs || len(unknown) == 0) {
		return nil
	}
	return fmt.Errorf("this host's certificate directory seems to serve another etcd, and was left alone: %s "+
		"did not come from this cluster's CA. Give the host its own etcd_certs_dir, or take it out of the inventory. "+
		"If those files are no longer used, move the directory aside", list(append(unknown, working...)))
}

// checkBetter judges what a file will hold.
func (e Evidence) checkBetter(name string, after Files) error {
	file := after[name]
	cert := file.cert()
	switch {
	case cert == nil && file.keyID() == "":
		return errors.New("holds no certificate or key")
	case isKeyFile(name) && !isLeafFile(name):
		if !slices.ContainsFunc(e.cas(), func(ca *x509.Certificate) bool { return after.hasKeyFor(pairOf(name), ca) }) {
			return errors.New("is not the key of this cluster's CA")
		}
		return nil
	case !isLeafFile(name):
		if cert == nil || slices.ContainsFunc(file.certs(), func(ca *x509.Certificate) bool { return !e.isOurCA(ca) }) {
			return errors.New("is not this cluster's CA")
		}
		if !slices.ContainsFunc(file.certs(), e.isValid) {
			return errors.New("is not valid now")
		}
		return nil
	}
	pair := pairOf(name)
	if cert != nil && file.KeyID == "" { // the name of a host such as "w1-key" makes a certificate's look like a key's
		pair = strings.TrimSuffix(name, ".pem")
	}
	cert = after[certFile(pair)].cert()
	switch {
	case !after.hasKeyFor(pair, cert):
		return errors.New("does not match its key or its certificate")
	case !slices.ContainsFunc(after.trusted(), func(ca *x509.Certificate) bool { return pki.SignedBy(cert, ca) }):
		return errors.New("is not from this host's CA")
	case !e.isValid(cert):
		return errors.New("is not valid now")
	}
	return nil
}

// mayRemove allows our links, the pairs that our CA issued under our own naming, and the marks of a finished rotation.
func (e Evidence) mayRemove(name string, files Files) bool {
	pair := pairOf(name)
	cert := files[certFile(pair)].cert()
	switch {
	case name == keyFile(nextPair):
		return slices.ContainsFunc(files.trusted(), func(ca *x509.Certificate) bool { return files.hasKeyFor(pair, ca) })
	case name == certFile(nextPair):
		return cert != nil && files.trusts(cert)
	case files[name].isLink():
		return true
	case !isLeafFile(name) || cert == nil || isKeyFile(name) && !files.hasKeyFor(pair, cert):
		return false
	}
	kind, host, _ := strings.Cut(pair, "-")
	return e.issued(cert) && cert.Subject.CommonName == commonName(kind, host)
}

func (e Evidence) isOurFollower(follower Follower, host string) bool {
	cert := follower.Files[NodeFile(host)].cert()
	return cert != nil && e.issued(cert) && cert.Subject.CommonName == commonName("node", host)
}

func (e Evidence) cas() []*x509.Certificate { return pki.Parse(e.CAs) }

// isOurCA goes by the key, since a CA that was renewed with the same one is the same CA.
func (e Evidence) isOurCA(cert *x509.Certificate) bool {
	return slices.ContainsFunc(e.cas(), func(ca *x509.Certificate) bool { return haveOneKey(ca, cert) })
}

func (e Evidence) issued(cert *x509.Certificate) bool {
	return slices.ContainsFunc(e.cas(), func(ca *x509.Certificate) bool { return pki.SignedBy(cert, ca) })
}

func (e Evidence) isValid(cert *x509.Certificate) bool {
	return cert.NotAfter.After(e.Now) && !isEarly(cert, e.Now)
}

// isEarly allows a minute, since a certificate may just have come from a host whose clock is a little ahead.
func isEarly(cert *x509.Certificate, now time.Time) bool {
	return cert.NotBefore.After(now.Add(time.Minute))
}

func haveOneKey(a, b *x509.Certificate) bool { return pki.KeyIDOf(a) == pki.KeyIDOf(b) }
