package etcdcerts

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"keelson/internal/pki"
)

// candidate is a copy of a certificate whose key some host has.
type candidate struct {
	chain    [][]byte
	cert     *x509.Certificate
	keyID    string
	accepted bool
}

// choice is what becomes of one leaf.
type choice struct {
	leaf
	best   *candidate // nil when no whole pair exists
	reason string     // why it needs issuing, if it does
	detail string
}

// reissueChecks are the reasons to replace a whole pair. The first that applies is given.
var reissueChecks = []struct {
	reason  string
	applies func(*planner, choice) bool
}{
	{Forced, func(p *planner, c choice) bool { return p.Force || p.Holders[c.host] != nil && p.Holders[c.host].Force }},
	{WrongIssuer, func(_ *planner, c choice) bool { return !c.best.accepted }},
	{Expired, func(p *planner, c choice) bool { return !c.best.cert.NotAfter.After(p.now) }},
	{NotYetValid, func(p *planner, c choice) bool { return isEarly(c.best.cert, p.now) }},
	{NameMissing, func(_ *planner, c choice) bool { return len(c.missingNames()) > 0 }},
	{KeyType, func(p *planner, c choice) bool { return !p.Key.Accepts(pki.SpecOf(c.best.cert.PublicKey)) }},
	{Expiring, func(p *planner, c choice) bool {
		// One that already lasts as long as its CA gains nothing, and would be renewed on every run.
		expiry := c.best.cert.NotAfter
		return expiry.Before(p.now.AddDate(0, 0, p.RenewDays)) && expiry.Before(p.signer.notAfter())
	}},
}

// isEarly allows a minute, since a certificate may just have come from a host whose clock is a little ahead.
func isEarly(cert *x509.Certificate, now time.Time) bool {
	return cert.NotBefore.After(now.Add(time.Minute))
}

// lacksUsage reports whether etcd would refuse the certificate for its extended key usage.
func (c choice) lacksUsage() bool {
	has := func(usage x509.ExtKeyUsage) bool { return slices.Contains(c.best.cert.ExtKeyUsage, usage) }
	return len(c.best.cert.ExtKeyUsage) > 0 && !has(x509.ExtKeyUsageAny) &&
		(!has(x509.ExtKeyUsageClientAuth) || c.profile.Server && !has(x509.ExtKeyUsageServerAuth))
}

func (c choice) missingNames() []string {
	if len(c.profile.Names) == 0 {
		return nil
	}
	have := pki.Names(c.best.cert)
	return slices.DeleteFunc(slices.Clone(c.profile.Names), func(name string) bool { return slices.Contains(have, name) })
}

// choose picks the newest sound pair first and judges it second, so that a flaw in the
// newest, such as a missing name, never brings back an older pair and its retired key.
func (p *planner) choose(l leaf) (choice, error) {
	sources := p.members
	if owner := p.Holders[l.host]; !p.canSign() && owner != nil && !owner.Member {
		sources = append(slices.Clone(sources), l.host) // its own may be the last or the newest of what cannot be made again
	}
	chosen := choice{leaf: l, best: p.bestPair(l, sources)}
	if chosen.best == nil {
		chosen.reason = Missing
		for _, host := range sources {
			chosen.reason = cmp.Or(defect(p.Holders[host].Files, l.pair), chosen.reason)
		}
		return chosen, nil
	}
	for _, check := range reissueChecks {
		if check.applies(p, chosen) {
			if chosen.reason = check.reason; check.reason == NameMissing {
				chosen.detail = " (" + strings.Join(chosen.missingNames(), ", ") + ")"
			}
			break
		}
	}
	return chosen, nil
}

func (p *planner) bestPair(l leaf, hosts []string) *candidate {
	var candidates []*candidate
	for _, host := range hosts {
		chain := p.Holders[host].Files[certFile(l.pair)].certs()
		if slices.ContainsFunc(candidates, func(c *candidate) bool { return slices.EqualFunc(c.chain, chain, slices.Equal) }) {
			continue
		}
		certs := pki.Parse(chain)
		if len(certs) == 0 {
			continue
		}
		id := pki.KeyID(certs[0].PublicKey)
		if slices.ContainsFunc(hosts, func(h string) bool { return p.Holders[h].Files[keyFile(l.pair)].keyID() == id }) {
			accepted := slices.ContainsFunc(p.accepted, func(issuer *ca) bool { return issuer.signed(certs[0]) })
			candidates = append(candidates, &candidate{chain, certs[0], id, accepted})
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	rank := func(c *candidate) (points int) {
		if c.accepted {
			points += 4
		}
		// An expired one that can be renewed still counts, as its key is the newest.
		if !isEarly(c.cert, p.now) && (p.canSign() || c.cert.NotAfter.After(p.now)) {
			points += 2
		}
		if name := c.cert.Subject.CommonName; name == l.profile.CommonName || !p.canSign() && !p.subjects[name] { // not another host's pair, copied by mistake
			points++
		}
		return points
	}
	return slices.MaxFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(rank(a)-rank(b), pki.IssuedAt(a.cert).Compare(pki.IssuedAt(b.cert)))
	})
}

// defect says what is wrong with a host's pair in itself, given that both files are there.
func defect(files map[string]*File, pair string) string {
	cert, key := files[certFile(pair)], files[keyFile(pair)]
	certs := pki.Parse(cert.certs())
	switch {
	case cert != nil && cert.Link == "" && len(certs) == 0, key != nil && key.Link == "" && key.KeyID == "":
		return Unreadable
	case len(certs) > 0 && key.keyID() != "" && key.KeyID != pki.KeyID(certs[0].PublicKey):
		return KeyMismatch
	}
	return ""
}

// order returns the order for a leaf that needs issuing. A good key is kept, because
// etcd reads the two files on every connection and must never find a mismatched pair.
func (p *planner) order(c choice) *Order {
	order := &Order{Pair: c.pair, Reason: c.reason, Profile: c.profile, Key: p.Key.Replacing(pki.KeySpec{})}
	order.Profile.NotAfter = p.now.AddDate(0, 0, p.Days)
	if limit := p.signer.notAfter(); order.Profile.NotAfter.After(limit) {
		order.Profile.NotAfter = limit
	}
	if c.best != nil {
		old := pki.SpecOf(c.best.cert.PublicKey)
		if order.Key = p.Key.Replacing(old); c.reason != Forced && p.Key.Accepts(old) {
			order.Key, order.KeepKey = old, c.best.keyID
		}
	}
	return order
}
