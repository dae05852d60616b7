package etcdcerts

import (
	"errors"
	"fmt"
	"slices"

	"keelson/internal/pki"
)

// Stage is how far a rotation of the CA has come.
//
// No file shows whether a stage's restarts happened. But a stage's files are written only
// after the restarts of the one before, so the latest stage of which any trace exists is the one to repeat.
type Stage int

const (
	Steady  Stage = iota // no rotation
	Trust                // ca-next.pem exists, and ca.pem holds both CAs
	Reissue              // leaves come from the next CA
	Drop                 // ca.pem holds the next CA alone
	Finish               // ca-next.pem goes
)

var stageNames = []string{"steady", "trust", "reissue", "drop", "finish"}

func (s Stage) String() string { return stageNames[s] }

// ParseStage returns the stage of that name, or Steady.
func ParseStage(name string) Stage { return Stage(max(slices.Index(stageNames, name), 0)) }

// RestartsMembers reports whether the stage changes ca.pem, which etcd reads only when it starts.
func (s Stage) RestartsMembers() bool { return s == Trust || s == Drop }

// RestartsClients reports whether the stage changes anything that a client may have read when it started.
func (s Stage) RestartsClients() bool { return s != Steady && s != Finish }

func (p *planner) observedStage() Stage {
	if p.next == nil {
		return Steady
	}
	onlyNext, _ := p.next.contents()
	for _, member := range p.members {
		if onlyNext.isIn(p.Holders[member].Files[certFile(caPair)]) {
			return Drop
		}
	}
	if p.anyLeafFrom(p.next.cert) {
		return Reissue
	}
	return Trust
}

// refuseStrayRotation stops one member, restored from another time or cluster, from leading the rest to its CA.
// Past its first stage, a true rotation has reached every member.
func (p *planner) refuseStrayRotation() error {
	if p.plan.Stage < Reissue {
		return nil
	}
	for _, member := range p.members {
		if trusted := pki.Parse(p.Holders[member].Files[certFile(caPair)].certs()); trusted != nil && !slices.ContainsFunc(trusted, p.next.cert.Equal) {
			ahead := slices.DeleteFunc(slices.Clone(p.members), func(m string) bool { return p.Holders[m].Files[certFile(nextPair)] == nil })
			return fmt.Errorf("the members disagree about ca.pem, so nothing was written. %s: far into a rotation to SHA-256 %s; %s: SHA-256 %s alone. "+
				"Move the certificate directory aside on those that are wrong, and run again", abridge(ahead), pki.Fingerprint(p.next.cert), member, pki.Fingerprint(trusted[0]))
		}
	}
	return nil
}

// prepareRotation begins a rotation, or checks that every host is ready for the stage to come.
func (p *planner) prepareRotation(given *ca) error {
	if len(p.Absent) > 0 {
		return fmt.Errorf("a rotation needs every host that has a certificate, or it would cut some off: run without --limit, with these hosts reachable: %s", abridge(p.Absent))
	}
	switch {
	case p.next != nil && given != nil && !given.cert.Equal(p.next.cert):
		return errors.New("a rotation to another CA than the one you named is under way: finish it first, by running this without naming a CA")
	case p.next != nil:
	case p.Goal != Trust:
		return errors.New("the rotation's files are gone from the members, perhaps because another run finished it: check the cluster with keelson.kube.etcd_certs_report")
	case p.GivenCA && given == nil:
		return errors.New("no member has the new CA's file that you named: put it on one of them")
	case given == nil:
		p.next = p.orderCA(nextPair, "rotation", pki.SpecOf(p.current.cert.PublicKey))
		return nil
	case pki.KeyID(given.cert.PublicKey) == pki.KeyID(p.current.cert.PublicKey):
		return errors.New("the new CA that you named has the key of the cluster's present CA, so it needs no rotation: copy it over ca.pem on every member, run keelson.kube.etcd_certs, and restart etcd and its clients")
	case !given.cert.NotAfter.After(p.now):
		return errors.New("the new CA that you named has expired: name another")
	case p.anyLeafFrom(given.cert): // it would pass for a sign that the first stage is over
		return errors.New("a host already has a certificate from the new CA that you named, which etcd does not trust yet: move it away, or run keelson.kube.etcd_certs first")
	default:
		p.next = given
		for _, l := range p.wanted {
			if !l.profile.Server {
				continue
			}
			if err := pki.CheckAllowed(given.cert, l.profile, p.now); err != nil {
				return err
			}
		}
	}
	if p.next.keyID == "" {
		return errors.New("no member has the new CA's key: name it, or restore ca-next-key.pem")
	}
	if p.Goal <= max(p.plan.Stage, Trust) {
		return nil
	}
	var behind []string
	for _, host := range p.holderNames(false) {
		if !p.isReadyForGoal(host) {
			behind = append(behind, host)
		}
	}
	if len(behind) > 0 {
		return fmt.Errorf("the stage %q cannot begin, as these hosts have not finished the one before: %s. Run the rotation again", p.Goal, abridge(behind))
	}
	return nil
}

func (p *planner) isReadyForGoal(host string) bool {
	files := p.Holders[host].Files
	trusted := pki.Parse(files[certFile(caPair)].certs())
	if !slices.ContainsFunc(trusted, p.next.cert.Equal) || p.Goal == Finish && len(trusted) > 1 {
		return false
	}
	return p.Goal < Drop || !slices.ContainsFunc(p.leavesOf[host], func(l leaf) bool {
		certs := pki.Parse(files[certFile(l.pair)].certs())
		return len(certs) == 0 || !p.next.signed(certs[0])
	})
}

// caFiles returns the CA's files for the stage, in the order in which they must be written,
// and sets which CA signs and which are accepted. An ordinary run keeps to the stage it finds.
func (p *planner) caFiles() []wanted {
	stage := max(p.plan.Stage, p.Goal)
	main := p.current
	if stage >= Drop {
		main = p.next
	}
	trust, mainKey := main.contents()
	p.signer, p.accepted = main, []*ca{main}
	var files []wanted
	reason := ""
	if stage != Steady && stage != Finish {
		reason = "rotation"
		cert, key := p.next.contents()
		files = []wanted{{file: keyFile(nextPair), content: key, reason: reason}, {file: certFile(nextPair), content: cert, reason: reason}}
		if stage < Drop {
			trust = Content{Certs: slices.Concat(trust.Certs, cert.Certs), New: cert.New}
			p.accepted = []*ca{p.current, p.next}
		}
	}
	if stage == Reissue {
		if p.signer = p.next; p.Goal != Steady {
			p.accepted = []*ca{p.next}
		}
	}
	return append(files, wanted{file: keyFile(caPair), content: mainKey, reason: reason}, wanted{file: certFile(caPair), content: trust, reason: reason})
}
