package etcdcerts

import (
	"crypto/x509"
	"slices"

	"keelson/internal/base/pki"
)

// namesFor returns the names of a certificate that is to be issued, and warns of those that go.
//
// It keeps the names that it has, since we cannot see who asks for one: a client, or etcd itself under
// --client-cert-allowed-hostname. Only the cluster's own CAs vouch for a name.
func (p *planner) namesFor(c choice) []string {
	names := slices.Concat(c.profile.Names, p.servedWith(c.pair))
	old := p.predecessor(c)
	switch {
	case old != nil && p.plan.Evidence.issued(old):
		names = append(names, pki.Names(old)...)
	case !c.profile.Server:
		names = append(names, p.clientsNames()...)
	}
	names = slices.Compact(slices.Sorted(slices.Values(without(names, p.DropNames))))
	if old != nil {
		if lost := without(pki.Names(old), names); len(lost) > 0 {
			p.warnf("%s loses these names: %s", certFile(c.pair), list(lost))
		}
	}
	return names
}

// predecessor returns the certificate that a new one replaces, even if its key is lost.
func (p *planner) predecessor(c choice) *x509.Certificate {
	if c.best != nil {
		return c.best.cert
	}
	for _, host := range append(slices.Clone(p.members), c.host) {
		if inspected := p.Hosts[host]; inspected != nil && inspected.Files[certFile(c.pair)].cert() != nil {
			return inspected.Files[certFile(c.pair)].cert()
		}
	}
	return nil
}

// namesOfEveryClient returns what a new client's certificate needs to be accepted wherever the others are.
func (p *planner) namesOfEveryClient(choices []choice) (shared []string) {
	isFirst := true
	for _, c := range choices {
		if c.profile.Server || c.best == nil || !p.plan.Evidence.issued(c.best.cert) {
			continue
		}
		names := pki.Names(c.best.cert)
		if !isFirst {
			names = without(shared, without(shared, names))
		}
		if shared, isFirst = names, false; len(shared) == 0 {
			break
		}
	}
	return shared
}

func (p *planner) unwantedNames(c choice) []string {
	if len(p.DropNames) == 0 {
		return nil
	}
	return without(p.DropNames, without(p.DropNames, pki.Names(c.best.cert)))
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
