package etcdcerts

import (
	"maps"
	"slices"
	"time"

	"keelson/internal/pki"
)

// punctualMembers leaves out those whose certificates would be dated wrongly. The median clock's owner is always left.
func (p *planner) punctualMembers() []string {
	return slices.DeleteFunc(slices.Clone(p.members), func(member string) bool {
		offset := p.Holders[member].Now.Sub(p.now).Abs()
		if offset > pki.Skew/2 {
			p.warnf("the clock of %s is %s away from the other members', so it issues nothing: correct it", member, offset.Round(time.Minute))
		}
		return offset > pki.Skew/2
	})
}

// chooseIssuer picks the member that has to collect the fewest keys, and finds a source for each key.
func (p *planner) chooseIssuer() {
	punctual := p.punctualMembers()
	if len(p.plan.Changes) == 0 {
		return
	}
	needed := map[string]bool{}
	for _, changes := range p.plan.Changes {
		for _, change := range changes {
			needed[change.Content.KeyID] = true
		}
	}
	if len(p.plan.Orders) > 0 {
		p.plan.SignerCert, p.plan.SignerKey = p.signer.contents()
		needed[p.plan.SignerKey.KeyID] = true
	}
	for _, order := range p.plan.AllOrders() {
		needed[order.KeepKey] = true
	}
	delete(needed, "")
	held := map[string]map[string]string{}
	for host, holder := range p.Holders {
		held[host] = map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(holder.Files)) {
			if id := holder.Files[name].KeyID; needed[id] && name != certFile(givenPair) {
				held[host][id] = name
			}
		}
	}
	// Two runs that would both make a CA must meet at one member's lock.
	if p.plan.Issuer = punctual[0]; p.plan.NewCA == nil {
		p.plan.Issuer = slices.MaxFunc(punctual, func(a, b string) int { return len(held[a]) - len(held[b]) })
	}
	p.plan.Keys = map[string]map[string]string{}
	for _, host := range slices.Concat([]string{p.plan.Issuer}, p.members, p.holderNames(false)) {
		for id, file := range held[host] {
			if !needed[id] {
				continue
			}
			if p.plan.Keys[host] == nil {
				p.plan.Keys[host] = map[string]string{}
			}
			p.plan.Keys[host][id], needed[id] = file, false
		}
	}
}
