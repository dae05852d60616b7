package etcdcerts

import (
	"crypto/x509"
	"fmt"
	"slices"

	"keelson/internal/base/pki"
)

// gatherEvidence lists the cluster's CAs. A retired one counts, since a host may have missed a rotation.
// A company's root does not, though it too is kept as ca-old when it is cut from a chain.
func (p *planner) gatherEvidence() {
	var cas []*x509.Certificate
	for _, active := range []*ca{p.current, p.next} {
		if active != nil && active.cert != nil {
			cas = append(cas, active.cert)
		}
	}
	active := slices.Clone(cas)
	for _, member := range p.membersWhere(p.trustsOurCA) {
		for _, retired := range pki.Parse(p.Hosts[member].Retired) {
			if !slices.ContainsFunc(cas, retired.Equal) {
				cas = append(cas, retired)
			}
		}
	}
	p.plan.Evidence = Evidence{Now: p.Now}
	ends := withoutAncestors(cas)
	for _, cert := range cas {
		if slices.Contains(active, cert) || slices.Contains(ends, cert) {
			p.plan.Evidence.CAs = append(p.plan.Evidence.CAs, cert.Raw)
		}
	}
}

func (p *planner) trustsOurCA(files Files) bool {
	return slices.ContainsFunc(files.trusted(), func(cert *x509.Certificate) bool {
		return slices.ContainsFunc([]*ca{p.current, p.next}, func(ours *ca) bool {
			return ours != nil && ours.cert != nil && haveOneKey(ours.cert, cert)
		})
	})
}

// refuseMinorityCA stops a member that was recycled from another cluster from giving this one its CA,
// while the members that could contradict it are silent or blank.
func (p *planner) refuseMinorityCA() error {
	vouching := p.membersWhere(p.trustsOurCA)
	if len(vouching) == 0 || 2*len(vouching) > len(p.Members) {
		return nil
	}
	for _, name := range p.hostNames() {
		if p.contradicts(name) {
			return fmt.Errorf("%s has another ca.pem than %s, or certificates from another CA, and too few members have "+
				"one to settle which is right, so nothing was written: bring back the others, or move the certificate "+
				"directory aside on the host that is wrong", name, list(vouching))
		}
	}
	if p.servesOnlyStrangers(vouching) {
		return fmt.Errorf("the CA on %s has issued certificates for hosts that the inventory lacks, and for no other "+
			"host of this cluster, so nothing was written. If it is another cluster's, move the certificate directory "+
			"aside there. If it is the right one, copy ca.pem to the other members", list(vouching))
	}
	return nil
}

// contradicts reports whether a host has a CA, or a certificate, that the members cannot account for.
func (p *planner) contradicts(host string) bool {
	files, evidence := p.Hosts[host].Files, p.plan.Evidence
	hasUnknownCA := slices.ContainsFunc(files.trusted(), func(ca *x509.Certificate) bool { return !evidence.isOurCA(ca) })
	if p.trustsOurCA(files) {
		// The other CA may be from a rotation that only the silent members have seen.
		return hasUnknownCA && len(p.SilentMembers()) > 0
	}
	return hasUnknownCA || evidence.checkHostIsOurs(files, p.namesGivenTo(host)) != nil
}

// servesOnlyStrangers reports whether some members hold other hosts' certificates, and none of those is in
// the inventory.
func (p *planner) servesOnlyStrangers(members []string) bool {
	owners := map[string]string{}
	for _, l := range p.leaves {
		owners[certFile(l.pair)] = l.host
	}
	hasStranger := false
	for _, member := range members {
		for name, file := range p.Hosts[member].Files {
			// Any cluster may have a client of the same name.
			if !isLeafFile(name) || isClientFile(name) || file.cert() == nil || !p.plan.Evidence.issued(file.cert()) {
				continue
			}
			owner, isWanted := owners[name]
			if isWanted && !slices.Contains(members, owner) {
				return false
			}
			hasStranger = hasStranger || !isWanted
		}
	}
	return hasStranger
}

// setForeignHostsAside fails the hosts that serve another etcd. Nothing is taken from them, or given to them.
func (p *planner) setForeignHostsAside() {
	for _, name := range p.hostNames() {
		if err := p.plan.Evidence.checkHostIsOurs(p.Hosts[name].Files, p.namesGivenTo(name)); err != nil {
			p.fail(name, name+": "+err.Error())
			delete(p.Hosts, name)
		}
	}
	p.members = slices.DeleteFunc(p.members, func(member string) bool { return p.Hosts[member] == nil })
}

// namesGivenTo returns the certificate files that the inventory wants on a host.
func (p *planner) namesGivenTo(host string) []string {
	var names []string
	leaves := p.leavesOf[host]
	if p.Hosts[host].IsMember {
		leaves = p.leaves
	}
	for _, l := range leaves {
		names = append(names, certFile(l.pair))
	}
	if slices.Contains(p.ControlPlane, host) {
		for _, other := range p.ControlPlane {
			names = append(names, NodeFile(other))
		}
	}
	return slices.Concat(names, p.Hosts[host].InUse, []string{NodeFile(host)})
}
