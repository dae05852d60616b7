package etcdcerts

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
)

// ca is a CA that exists or, with an order, one that this run makes.
type ca struct {
	cert  *x509.Certificate
	keyID string // empty when no member has the key
	order *Order
}

func (c *ca) contents() (cert, key Content) {
	if c.order != nil {
		return c.order.contents()
	}
	return Content{Certs: [][]byte{c.cert.Raw}}, Content{KeyID: c.keyID}
}

func (c *ca) hasKey() bool { return c.keyID != "" || c.order != nil }

func (c *ca) notAfter() time.Time {
	if c.order != nil {
		return c.order.Profile.NotAfter
	}
	return c.cert.NotAfter
}

func (c *ca) signed(cert *x509.Certificate) bool {
	return c != nil && cert != nil && pki.SignedBy(cert, c.cert)
}

// findCAs sets the current CA, and during a rotation the next one and the stage.
func (p *planner) findCAs() (err error) {
	if err := p.findRotation(); err != nil {
		return err
	}
	if p.current, err = p.agreedCA(p.members, caPair, p.next); err != nil {
		return err
	}
	given, err := p.givenCA()
	if err != nil {
		return err
	}
	if p.current == nil && p.plan.Stage < Drop {
		p.current = p.clientsCA()
	}
	if p.current == nil && p.plan.Stage < Drop {
		if p.current, err = p.firstCA(given); err != nil {
			return err
		}
	}
	if err := p.refuseStrayRotation(); err != nil {
		return err
	}
	p.gatherEvidence()
	if err := p.refuseMinorityCA(); err != nil {
		return err
	}
	switch {
	case p.Goal != Steady:
		err = p.prepareRotation(given)
		p.gatherEvidence() // the next CA may be new to it
		return err
	case p.plan.Stage != Steady || p.current.cert == nil:
		return nil
	case given != nil && !given.cert.Equal(p.current.cert):
		return fmt.Errorf("the cluster's CA (SHA-256 %s) is not the one you named (%s), and a CA is never replaced "+
			"in passing: stop naming it, or run keelson.kube.etcd_rotate_ca",
			pki.Fingerprint(p.current.cert), pki.Fingerprint(given.cert))
	case p.current.keyID == "" && !p.anyLeafFrom(p.current.cert):
		// Such a ca.pem is most likely the wrong file, and must not displace the clients' copies.
		return fmt.Errorf("no host has a certificate from the CA %q (SHA-256 %s), and no member has its key, so "+
			"nothing was written: check that it is the right CA, and that ca-key.pem or the key file that you named "+
			"exists and has no passphrase", p.current.cert.Subject, pki.Fingerprint(p.current.cert))
	}
	return nil
}

// clientsCA stands in for a ca.pem that every member has lost. A member's ca-key.pem, or
// the key that the user named, must vouch for it: a stray ca-next-key.pem could be anyone's.
func (p *planner) clientsCA() *ca {
	found, _ := p.agreedCA(p.hostNames(), caPair, p.next)
	vouches := func(files Files) bool {
		return files.hasKeyFor(caPair, found.cert) || files.hasKeyFor(givenPair, found.cert)
	}
	if found == nil || len(p.membersWhere(vouches)) == 0 {
		return nil
	}
	return found
}

// givenCA returns the user's own CA, if a member has its file.
func (p *planner) givenCA() (*ca, error) {
	given, err := p.agreedCA(p.members, givenPair, nil)
	withKeyFile := p.membersWhere(func(files Files) bool { return files[keyFile(givenPair)] != nil })
	if given != nil && given.keyID == "" && len(withKeyFile) > 0 {
		return nil, fmt.Errorf("the key that you named does not belong to your CA %q: name the issuing CA's own key",
			given.cert.Subject)
	}
	return given, err
}

// existing returns cert as a CA, with its key if any member has that.
func (p *planner) existing(cert *x509.Certificate) *ca {
	for _, pair := range []string{caPair, nextPair, givenPair} {
		if len(p.membersWhere(func(files Files) bool { return files.hasKeyFor(pair, cert) })) > 0 {
			return &ca{cert: cert, keyID: pki.KeyIDOf(cert)}
		}
	}
	return &ca{cert: cert}
}

// agreedCA returns the CA that the hosts have as pair, leaving aside the CA except. It is nil when they have none.
func (p *planner) agreedCA(hosts []string, pair string, except *ca) (*ca, error) {
	file := certFile(pair)
	if pair == givenPair {
		file = "your own CA's file"
	}
	var agreed *ca
	holders := map[string][]string{} // by fingerprint
	for _, host := range hosts {
		certs := slices.DeleteFunc(p.Hosts[host].Files[certFile(pair)].certs(), func(c *x509.Certificate) bool {
			return except != nil && c.Equal(except.cert)
		})
		if len(certs) == 0 {
			continue
		}
		cert, err := p.issuingCA(certs)
		if err != nil {
			return nil, fmt.Errorf("%s on %s %w", file, host, err)
		}
		agreed = p.existing(cert)
		holders[pki.Fingerprint(cert)] = append(holders[pki.Fingerprint(cert)], host)
	}
	if len(holders) <= 1 {
		return agreed, nil
	}
	var sides []string
	for fingerprint, names := range holders {
		sides = append(sides, strings.Join(names, ", ")+": SHA-256 "+fingerprint)
	}
	slices.Sort(sides)
	return nil, fmt.Errorf("the members disagree about %s, so nothing was written. %s. "+
		"Move the certificate directory aside on those that are wrong, and run again", file, strings.Join(sides, "; "))
}

// issuingCA picks the end of a chain. Its ancestors are dropped: trusting a company's root
// would let every certificate of that company into etcd.
func (p *planner) issuingCA(certs []*x509.Certificate) (*x509.Certificate, error) {
	ends := withoutAncestors(certs)
	if len(ends) == 0 {
		return nil, errors.New("holds CAs that sign each other: leave only the one that issues etcd's certificates")
	}
	issuing := ends[0]
	for _, other := range certs {
		if other.Equal(issuing) {
			continue
		}
		// An ancestor that is itself in use is no mere part of a chain.
		isInUse := p.existing(issuing).keyID == "" && (p.existing(other).keyID != "" || p.anyLeafFrom(other))
		if isInUse || slices.Contains(ends, other) {
			return nil, fmt.Errorf("holds both %q and %q (SHA-256 %s): leave only the CA that issues etcd's certificates",
				issuing.Subject, other.Subject, pki.Fingerprint(other))
		}
	}
	if issuing.Version == 3 && !issuing.IsCA || issuing.KeyUsage != 0 && issuing.KeyUsage&x509.KeyUsageCertSign == 0 {
		return nil, fmt.Errorf("holds %q, which may not sign certificates: put the CA's certificate there",
			issuing.Subject)
	}
	return issuing, nil
}

func withoutAncestors(certs []*x509.Certificate) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(certs), func(parent *x509.Certificate) bool {
		return slices.ContainsFunc(certs, func(child *x509.Certificate) bool {
			return !haveOneKey(child, parent) && pki.SignedBy(child, parent)
		})
	})
}

// anyLeafFrom ignores departed hosts' files, which may date from an earlier use of that CA.
func (p *planner) anyLeafFrom(issuer *x509.Certificate) bool {
	for _, host := range p.Hosts {
		for _, l := range p.leaves {
			if cert := host.Files[certFile(l.pair)].cert(); cert != nil && pki.SignedBy(cert, issuer) {
				return true
			}
		}
	}
	return false
}

func (p *planner) checkValid(given *x509.Certificate) error {
	if (Evidence{Now: p.Now}).isValid(given) {
		return nil
	}
	return fmt.Errorf("the CA %q that you named has expired, or is not valid yet, so nothing was written: "+
		"it lasts from %s to %s. Name another", given.Subject, day(given.NotBefore), day(given.NotAfter))
}

func (p *planner) orderCA(pair string, reason Reason, replaces pki.KeySpec) *ca {
	profile := pki.Profile{CommonName: caName, NotAfter: p.Now.AddDate(0, 0, p.CADays)}
	p.plan.NewCA = &Order{Pair: pair, Reason: reason, Profile: profile, Key: p.Key.Replacing(replaces)}
	return &ca{order: p.plan.NewCA}
}
