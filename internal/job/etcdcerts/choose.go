package etcdcerts

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"

	"keelson/internal/base/pki"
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
	reason Reason     // why it needs issuing, if it does
	detail string
}

// reissueChecks are the reasons to replace a whole pair. The first that applies is given.
var reissueChecks = []struct {
	reason  Reason
	applies func(*planner, choice) bool
}{
	{Forced, func(p *planner, c choice) bool {
		return p.isForced(c.host) || isClientFile(c.pair) && p.isForced(p.Members[0].Name)
	}},
	{WrongIssuer, func(p *planner, c choice) bool { return !c.best.accepted || p.isStepBack(c) }},
	{Expired, func(p *planner, c choice) bool { return !c.best.cert.NotAfter.After(p.Now) }},
	{NotYetValid, func(p *planner, c choice) bool { return isEarly(c.best.cert, p.Now) }},
	{NameMissing, func(_ *planner, c choice) bool { return len(c.missingNames()) > 0 }},
	{NameUnwanted, func(p *planner, c choice) bool { return len(p.unwantedNames(c)) > 0 }},
	{KeyType, func(p *planner, c choice) bool { return !p.Key.Accepts(pki.SpecOf(c.best.cert.PublicKey)) }},
	{Expiring, func(p *planner, c choice) bool {
		// One that already lasts as long as its CA gains nothing, and would be renewed on every run.
		expiry := c.best.cert.NotAfter
		return expiry.Before(p.Now.AddDate(0, 0, p.RenewDays)) && expiry.Before(p.signer.notAfter())
	}},
}

func (p *planner) isForced(host string) bool {
	return p.Force || p.Hosts[host] != nil && p.Hosts[host].Force
}

// isStepBack reports whether a host would go from the next CA back to the current one, which
// a silent member may have dropped. That happens when the members that answered have an old copy.
func (p *planner) isStepBack(c choice) bool {
	owner := p.Hosts[c.host]
	return owner != nil && p.next.signed(owner.Files[certFile(c.pair)].cert()) && !p.next.signed(c.best.cert)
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
	return without(c.profile.Names, pki.Names(c.best.cert))
}

// choose picks the newest sound pair first and judges it second, so that a flaw in the
// newest, such as a missing name, never brings back an older pair and its retired key.
func (p *planner) choose(l leaf) choice {
	sources := p.members
	if owner := p.Hosts[l.host]; !p.canSign() && owner != nil && !owner.IsMember {
		// The host's own copy may be the last, or the newest, of what cannot be made again.
		sources = append(slices.Clone(sources), l.host)
	}
	chosen := choice{leaf: l, best: p.bestPair(l, sources)}
	if chosen.best == nil {
		chosen.reason = Missing
		for _, host := range sources {
			chosen.reason = cmp.Or(p.Hosts[host].Files.defect(l.pair), chosen.reason)
		}
		return chosen
	}
	for _, check := range reissueChecks {
		if check.applies(p, chosen) {
			if chosen.reason = check.reason; check.reason == NameMissing {
				chosen.detail = strings.Join(chosen.missingNames(), ", ")
			} else if check.reason == NameUnwanted {
				chosen.detail = list(p.unwantedNames(chosen))
			}
			break
		}
	}
	return chosen
}

func (p *planner) bestPair(l leaf, hosts []string) *candidate {
	var candidates []*candidate
	for _, host := range hosts {
		file := p.Hosts[host].Files[certFile(l.pair)]
		isSeen := func(c *candidate) bool { return slices.EqualFunc(c.chain, file.Certs, slices.Equal) }
		if file == nil || slices.ContainsFunc(candidates, isSeen) {
			continue
		}
		cert := file.cert()
		if slices.ContainsFunc(hosts, func(h string) bool { return p.Hosts[h].Files.hasKeyFor(l.pair, cert) }) {
			candidates = append(candidates, &candidate{file.Certs, cert, pki.KeyIDOf(cert), p.accepts(cert)})
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(slices.Compare(p.merits(l, a), p.merits(l, b)), pki.IssuedAt(a.cert).Compare(pki.IssuedAt(b.cert)))
	})
}

// merits scores a candidate, the weightiest merit first.
func (p *planner) merits(l leaf, c *candidate) []int {
	// An expired one that can be renewed still counts, as its key is the newest.
	isUsable := !isEarly(c.cert, p.Now) && (p.canSign() || c.cert.NotAfter.After(p.Now))
	// It may be another host's pair, copied by mistake. One that the user brought can have any other name.
	name := c.cert.Subject.CommonName
	isThisHosts := name == l.profile.CommonName || !p.canSign() && !p.commonNames[name]
	points := map[bool]int{true: 1}
	return []int{points[c.accepted], points[isUsable], points[isThisHosts]}
}

func (p *planner) accepts(cert *x509.Certificate) bool {
	return slices.ContainsFunc(p.accepted, func(issuer *ca) bool { return issuer.signed(cert) })
}

// order returns the order for a leaf that needs issuing. A good key is kept, because
// etcd reads the two files on every connection and must never find a mismatched pair.
func (p *planner) order(c choice) *Order {
	order := &Order{Pair: c.pair, Reason: c.reason, Profile: c.profile, Key: p.Key.Replacing(pki.KeySpec{})}
	order.Profile.Names = p.namesFor(c)
	// Under etcd's own authentication, the common name of a pair that the user made by hand is its user.
	if old := p.predecessor(c); isClientFile(c.pair) && old != nil && p.plan.Evidence.issued(old) &&
		!p.commonNames[old.Subject.CommonName] {
		order.Profile.CommonName = old.Subject.CommonName
	}
	order.Profile.NotAfter = p.Now.AddDate(0, 0, p.Days)
	if limit := p.signer.notAfter(); order.Profile.NotAfter.After(limit) {
		order.Profile.NotAfter = limit
	}
	if c.best != nil {
		old := pki.SpecOf(c.best.cert.PublicKey)
		if order.Key = p.Key.Replacing(old); c.reason != Forced && p.Key.Accepts(old) && !p.leavesItsCA(c) {
			order.Key, order.KeepKey = old, c.best.keyID
		}
	}
	return order
}

// leavesItsCA reports whether a pair goes from one of the cluster's CAs to another. Its key stays behind,
// since a leak of that key may be why the CA was replaced.
func (p *planner) leavesItsCA(c choice) bool {
	return p.plan.Evidence.issued(c.best.cert) && !p.signer.signed(c.best.cert)
}
