package etcdcerts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
)

// clockTolerance is half of the time by which certificates are backdated.
const clockTolerance = pki.Skew / 2

// chooseIssuer picks a member whose clock is right and whose disk takes its share, and finds the keys for it.
func (p *planner) chooseIssuer() error {
	punctual, clockDispute := p.checkClocks()
	if len(p.plan.Changes) == 0 {
		return nil
	}
	if clockDispute != nil {
		return clockDispute
	}
	able := slices.DeleteFunc(punctual, func(member string) bool { return p.blocked[member] })
	if len(able) == 0 {
		return errors.New("no member with a right clock can write its own files, so nothing was written. " +
			strings.Join(p.plan.Failures[p.members[0]], ". "))
	}
	if len(p.plan.Orders) > 0 {
		p.plan.SignerCert, p.plan.SignerKey = p.signer.contents()
	}
	// Two runs that would both make a CA must meet at one member's lock. Otherwise the best is
	// the member that has to collect the fewest keys.
	p.plan.Issuer = able[0]
	if p.plan.NewCA == nil {
		needed := p.plan.neededKeys()
		merit := func(member string) int {
			if p.Hosts[member].Unwritable != "" {
				return -1 // it may have no sealing key, and then cannot collect
			}
			return len(p.Hosts[member].Files.keysAmong(needed))
		}
		p.plan.Issuer = slices.MaxFunc(able, func(a, b string) int { return merit(a) - merit(b) })
	}
	p.locateKeys()
	return nil
}

// checkClocks returns the members that agree with the controller. Together they must outnumber
// the other members, or nobody can say which certificates are valid now.
func (p *planner) checkClocks() (punctual []string, dispute error) {
	var others []string
	for _, member := range p.members {
		offset := p.Hosts[member].Now.Sub(p.Now).Abs()
		if offset <= clockTolerance {
			punctual = append(punctual, member)
			continue
		}
		others = append(others, member)
		p.warnf("the clock of %s is %s away from the controller's, so it issues nothing: correct the one that is wrong",
			member, offset.Round(time.Minute))
	}
	if len(punctual)+1 > len(others) && len(punctual) > 0 {
		return punctual, nil
	}
	return nil, fmt.Errorf("the controller's clock, at %s, is over %s away from that of %s, so nothing was written: "+
		"correct those that are wrong", p.Now.UTC().Format(time.RFC3339), clockTolerance, list(others))
}
