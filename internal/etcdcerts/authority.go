package etcdcerts

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/pki"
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

func (c *ca) notAfter() time.Time {
	if c.order != nil {
		return c.order.Profile.NotAfter
	}
	return c.cert.NotAfter
}

func (c *ca) signed(cert *x509.Certificate) bool { return c != nil && pki.SignedBy(cert, c.cert) }

func (c *ca) hasKeyOf(cert *x509.Certificate) bool {
	return c != nil && c.cert != nil && pki.KeyID(c.cert.PublicKey) == pki.KeyID(cert.PublicKey)
}

// existing returns cert as a CA, with its key if any member has that.
func (p *planner) existing(cert *x509.Certificate) *ca {
	if cert == nil {
		return nil
	}
	found := &ca{cert: cert}
	id := pki.KeyID(cert.PublicKey)
	for _, member := range p.members {
		for _, pair := range []string{caPair, nextPair, givenPair} {
			if p.Holders[member].Files[keyFile(pair)].keyID() == id {
				found.keyID = id
			}
		}
	}
	return found
}

// agreed returns the CA that the hosts have as pair, leaving aside the CA except. None is no error.
func (p *planner) agreed(hosts []string, pair string, except *ca) (*ca, error) {
	var cert *x509.Certificate
	holders := map[string][]string{}
	for _, host := range hosts {
		certs := slices.DeleteFunc(pki.Parse(p.Holders[host].Files[certFile(pair)].certs()), func(c *x509.Certificate) bool {
			return except != nil && c.Equal(except.cert)
		})
		if len(certs) == 0 {
			continue
		}
		var err error
		if cert, err = p.issuingCA(certs); err != nil {
			return nil, fmt.Errorf("%s on %s %w", describePair(pair), host, err)
		}
		holders[pki.Fingerprint(cert)] = append(holders[pki.Fingerprint(cert)], host)
	}
	if len(holders) > 1 {
		var sides []string
		for fingerprint, names := range holders {
			sides = append(sides, strings.Join(names, ", ")+": SHA-256 "+fingerprint)
		}
		slices.Sort(sides)
		return nil, fmt.Errorf("the members disagree about %s, so nothing was written. %s. Move the certificate directory aside on those that are wrong, and run again",
			describePair(pair), strings.Join(sides, "; "))
	}
	return p.existing(cert), nil
}

func describePair(pair string) string {
	if pair == givenPair {
		return "your own CA's file"
	}
	return certFile(pair)
}

// issuingCA picks the end of a chain. Its ancestors are dropped: trusting a company's root
// would let every certificate of that company into etcd.
func (p *planner) issuingCA(certs []*x509.Certificate) (*x509.Certificate, error) {
	ends := slices.DeleteFunc(slices.Clone(certs), func(parent *x509.Certificate) bool {
		return slices.ContainsFunc(certs, func(child *x509.Certificate) bool { return !child.Equal(parent) && pki.SignedBy(child, parent) })
	})
	if len(ends) == 0 {
		return nil, errors.New("holds CAs that sign each other: leave only the one that issues etcd's certificates")
	}
	issuing := ends[0]
	for _, other := range certs {
		if other.Equal(issuing) {
			continue
		}
		// An ancestor that is itself in use is no mere part of a chain.
		if slices.Contains(ends, other) || p.existing(issuing).keyID == "" && (p.existing(other).keyID != "" || p.anyLeafFrom(other)) {
			return nil, fmt.Errorf("holds both %q and %q (SHA-256 %s): leave only the CA that issues etcd's certificates", issuing.Subject, other.Subject, pki.Fingerprint(other))
		}
	}
	if issuing.Version == 3 && !issuing.IsCA || issuing.KeyUsage != 0 && issuing.KeyUsage&x509.KeyUsageCertSign == 0 {
		return nil, fmt.Errorf("holds %q, which may not sign certificates: put the CA's certificate there", issuing.Subject)
	}
	return issuing, nil
}

// anyLeafFrom ignores departed hosts' files, which may date from an earlier use of that CA.
func (p *planner) anyLeafFrom(issuer *x509.Certificate) bool {
	for _, holder := range p.Holders {
		for _, l := range p.wanted {
			if certs := pki.Parse(holder.Files[certFile(l.pair)].certs()); len(certs) > 0 && pki.SignedBy(certs[0], issuer) {
				return true
			}
		}
	}
	return false
}

// findCAs sets the current CA, and during a rotation the next one and the stage.
func (p *planner) findCAs() (err error) {
	if p.next, err = p.agreed(p.members, nextPair, nil); err != nil {
		return err
	}
	if p.current, err = p.agreed(p.members, caPair, p.next); err != nil {
		return err
	}
	given, err := p.agreed(p.members, givenPair, nil)
	if err != nil {
		return err
	}
	if given != nil && given.keyID == "" && slices.ContainsFunc(p.members, func(m string) bool { return p.Holders[m].Files[keyFile(givenPair)] != nil }) {
		return fmt.Errorf("the key that you named does not belong to your CA %q: name the issuing CA's own key", given.cert.Subject)
	}
	if p.plan.Stage = p.observedStage(); p.current == nil && p.plan.Stage < Drop {
		// A client's copy will do for a lost ca.pem, but only when a member's key vouches for it.
		if found, _ := p.agreed(p.holderNames(false), caPair, p.next); found != nil && found.keyID != "" {
			p.current = found
		} else if p.current, err = p.firstCA(given); err != nil {
			return err
		}
	}
	if err := p.refuseStrayRotation(); err != nil {
		return err
	}
	if err := p.refuseMinorityCA(); err != nil {
		return err
	}
	if p.Goal != Steady {
		return p.prepareRotation(given)
	}
	if given != nil && p.plan.Stage == Steady && !given.cert.Equal(p.current.cert) {
		return fmt.Errorf("the cluster's CA (SHA-256 %s) is not the one you named (%s), and a CA is never replaced in passing: stop naming it, or run keelson.kube.etcd_rotate_ca",
			pki.Fingerprint(p.current.cert), pki.Fingerprint(given.cert))
	}
	// Such a ca.pem is most likely the wrong file, and must not displace the clients' copies.
	if p.plan.Stage == Steady && p.current.cert != nil && p.current.keyID == "" && !p.anyLeafFrom(p.current.cert) {
		return fmt.Errorf("no host has a certificate from the CA %q (SHA-256 %s), and no member has its key, so nothing was written: "+
			"check that it is the right CA, and that ca-key.pem or the key file that you named exists and has no passphrase", p.current.cert.Subject, pki.Fingerprint(p.current.cert))
	}
	return nil
}

// refuseMinorityCA stops a member that was recycled from another cluster from replacing
// the clients' CA while a member that could contradict it is silent.
func (p *planner) refuseMinorityCA() error {
	trusts := func(host string) bool {
		return slices.ContainsFunc(pki.Parse(p.Holders[host].Files[certFile(caPair)].certs()), func(cert *x509.Certificate) bool {
			return p.current.hasKeyOf(cert) || p.next.hasKeyOf(cert)
		})
	}
	vouching := slices.DeleteFunc(slices.Clone(p.members), func(member string) bool { return !trusts(member) })
	if len(p.members) == len(p.Members) || 2*len(vouching) > len(p.Members) {
		return nil
	}
	for _, host := range p.holderNames(false) {
		if pki.Parse(p.Holders[host].Files[certFile(caPair)].certs()) != nil && !trusts(host) {
			return fmt.Errorf("%s has another ca.pem than %s, and too few members answered to settle which is right, so nothing was written: "+
				"bring back the others, or move the certificate directory aside on the host that is wrong", host, abridge(vouching))
		}
	}
	return nil
}

// UninspectedError says that a CA would be made, were it known that these hosts hold none.
type UninspectedError struct{ Hosts []string }

func (e *UninspectedError) Error() string {
	return fmt.Sprintf("no member that answered has a CA, and one is made only when every host that needs a certificate is in the run and answers: "+
		"run without --limit, with these hosts reachable: %s", abridge(e.Hosts))
}

func abridge(names []string) string {
	if len(names) > 10 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:10], ", "), len(names)-10)
	}
	return strings.Join(names, ", ")
}

// firstCA returns the CA of a cluster in which no member has one.
func (p *planner) firstCA(given *ca) (*ca, error) {
	var traces []string
	loneKey := ""
	for _, host := range p.holderNames(false) {
		for _, name := range slices.Sorted(maps.Keys(p.Holders[host].Files)) {
			file := p.Holders[host].Files[name]
			certs := pki.Parse(file.Certs)
			switch {
			case !isOurs(name) || file.Link != "":
			case given != nil && (len(certs) > 0 && (certs[0].Equal(given.cert) || given.signed(certs[0])) || len(certs) == 0 && file.KeyID != ""):
				// The user is bringing back the CA that made these.
			case name == keyFile(caPair) && file.KeyID != "" && p.Holders[host].Member && loneKey == "":
				loneKey = file.KeyID // a run was killed between the CA's two files
			default:
				traces = append(traces, name+" on "+host)
			}
		}
	}
	switch {
	case len(traces) > 0:
		return nil, fmt.Errorf("no member has a readable ca.pem, yet this is no new cluster, so no CA is made: run again if another run was at work, or check that each member's directory is set right, "+
			"or restore ca.pem and ca-key.pem on a member, or to start afresh move every host's certificate directory aside. Found: %s", abridge(traces))
	case p.Goal != Steady:
		return nil, errors.New("the cluster has no CA to rotate: run keelson.kube.etcd_certs first")
	case p.GivenCA && given == nil:
		return nil, errors.New("no member has the CA file that you named: put it on one of them")
	case given == nil && !p.CreateCA:
		return nil, errors.New("no member has a CA, and this run may not make one: put yours on a member, or issue certificates with etcd_certs_create_ca (the module's create_ca)")
	case len(p.Absent) > 0:
		return nil, &UninspectedError{p.Absent}
	case given != nil:
		return given, nil
	}
	made := p.orderCA(caPair, Missing, pki.KeySpec{})
	made.order.KeepKey = loneKey
	return made, nil
}

func (p *planner) orderCA(pair, reason string, replaces pki.KeySpec) *ca {
	profile := pki.Profile{CommonName: "etcd-ca", NotAfter: p.now.AddDate(0, 0, p.CADays)}
	p.plan.NewCA = &Order{Pair: pair, Reason: reason, Profile: profile, Key: p.Key.Replacing(replaces)}
	return &ca{order: p.plan.NewCA}
}
