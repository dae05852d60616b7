package etcdcerts

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"keelson/internal/base/pki"
)

// ErrRotated says that a rotation has taken every step, though it is still marked as unfinished.
var ErrRotated = errors.New("the rotation is over")

// findRotation sets the next CA and the stage. A ca-next.pem alone proves nothing: a rotation
// has begun only when a member trusts that CA, and it has a key or has issued something.
func (p *planner) findRotation() (err error) {
	begun := p.membersWhere(func(files Files) bool {
		cert := files[certFile(nextPair)].cert()
		return cert != nil && len(p.membersWhere(func(other Files) bool { return other.trusts(cert) })) > 0 &&
			(p.existing(cert).keyID != "" || p.anyLeafFrom(cert))
	})
	if p.next, err = p.agreedCA(begun, nextPair, nil); p.next == nil {
		return err
	}
	onlyNext, _ := p.next.contents()
	switch {
	case len(p.membersWhere(func(files Files) bool { return onlyNext.isIn(files[certFile(caPair)]) })) > 0:
		p.plan.Stage = Drop
	case p.anyLeafFrom(p.next.cert):
		p.plan.Stage = Reissue
	default:
		p.plan.Stage = Trust
	}
	return nil
}

// refuseStrayRotation stops one member, restored from another time or cluster, from leading the rest to its CA.
// Past its first stage, a true rotation has reached every member.
func (p *planner) refuseStrayRotation() error {
	if p.plan.Stage < Reissue {
		return nil
	}
	behind := p.membersWhere(func(files Files) bool { return files.trusted() != nil && !files.trusts(p.next.cert) })
	if len(behind) == 0 {
		return nil
	}
	ahead := p.membersWhere(func(files Files) bool { return files[certFile(nextPair)] != nil })
	return fmt.Errorf("the members disagree about ca.pem, so nothing was written. %s: far into a rotation to "+
		"SHA-256 %s; %s: SHA-256 %s alone. Move the certificate directory aside on those that are wrong, and run again",
		list(ahead), pki.Fingerprint(p.next.cert), behind[0], pki.Fingerprint(p.Hosts[behind[0]].Files.trusted()[0]))
}

// prepareRotation begins a rotation, or checks that the one under way may go on to the goal.
func (p *planner) prepareRotation(given *ca) (err error) {
	if err := p.refuseSwappedAddresses(); err != nil {
		return err
	}
	switch {
	case len(p.Absent) > 0:
		return fmt.Errorf("a rotation needs every host that has a certificate, or it would cut some off: "+
			"run without --limit, with these hosts reachable: %s", list(p.Absent))
	case p.next == nil && p.Goal != Trust:
		return errors.New("the rotation's files are gone from the members, perhaps because another run finished it: " +
			"check the cluster with keelson.kube.etcd_certs_report")
	case p.next == nil && p.MarkedCA != nil && *p.MarkedCA != pki.Fingerprint(p.current.cert) &&
		(given == nil && !p.GivenCA || given != nil && given.cert.Equal(p.current.cert)):
		return ErrRotated
	case p.next == nil:
		if p.next, err = p.chooseNextCA(given); err != nil {
			return err
		}
	case given != nil && !given.cert.Equal(p.next.cert):
		return errors.New("a rotation to another CA than the one you named is under way: " +
			"finish it first, by running this without naming a CA")
	}
	if !p.next.hasKey() {
		return errors.New("no member has the new CA's key: name it, or restore ca-next-key.pem")
	}
	if p.Goal <= max(p.plan.Stage, Trust) {
		return nil
	}
	behind := slices.DeleteFunc(p.hostNames(), func(host string) bool { return p.hasReached(host, p.Goal-1) })
	if len(behind) > 0 {
		return fmt.Errorf("the stage %q cannot begin, as these hosts have not finished the one before: %s. "+
			"Run the rotation again", p.Goal, list(behind))
	}
	if p.Goal == Finish {
		return nil
	}
	return p.refuseToCutOff()
}

// chooseNextCA makes a CA only in place of one that was itself made for this cluster.
func (p *planner) chooseNextCA(given *ca) (*ca, error) {
	const nameOne = "name the next CA in etcd_certs_new_ca_file and etcd_certs_new_ca_key_file"
	current := p.current.cert
	switch {
	case given != nil:
		return given, p.checkGivenNextCA(given.cert)
	case p.GivenCA:
		return nil, errors.New("no member has the new CA's file that you named: put it on one of them")
	case current.Subject.CommonName != caName || !pki.SignedBy(current, current):
		return nil, fmt.Errorf("the cluster's CA, %q, is your own, and a self-signed one would replace it: %s",
			current.Subject, nameOne)
	case !p.CreateCA:
		return nil, errors.New("this run may not make a CA, since etcd_certs_create_ca is false or " +
			"etcd_certs_ca_file is set: " + nameOne)
	}
	return p.orderCA(nextPair, Rotation, pki.SpecOf(current.PublicKey)), nil
}

func (p *planner) checkGivenNextCA(next *x509.Certificate) error {
	switch {
	case haveOneKey(next, p.current.cert):
		return errors.New("the new CA that you named has the key of the cluster's present CA, so it needs no " +
			"rotation: copy it over ca.pem on every member, run keelson.kube.etcd_certs, and restart etcd and its clients")
	case p.anyLeafFrom(next): // it would pass for a sign that the first stage is over
		return errors.New("a host already has a certificate from the new CA that you named, which etcd does not " +
			"trust yet: move it away, or run keelson.kube.etcd_certs first")
	}
	if err := p.checkValid(next); err != nil {
		return err
	}
	for _, l := range p.leaves {
		if !l.profile.Server {
			continue
		}
		if err := pki.CheckAllowed(next, l.profile, p.Now); err != nil {
			return err
		}
	}
	return nil
}

// hasReached reports whether a host's ca.pem and its own certificates are as a stage leaves them.
func (p *planner) hasReached(host string, stage Stage) bool {
	files, rule := p.Hosts[host].Files, stage.Rule()
	if !files.trusts(p.next.cert) || len(files.trusted()) > len(rule.trusted) {
		return false
	}
	return rule.signer == currentCA || !slices.ContainsFunc(p.leavesOf[host], func(l leaf) bool {
		return !p.next.signed(files[certFile(l.pair)].cert())
	})
}

// caFiles returns the CA's files for the stage, in the order in which they must be written, with ca.pem last.
// It also sets which CA signs, and whose certificates stay. An ordinary run keeps to the stage that it finds.
func (p *planner) caFiles() []wantedFile {
	rule := max(p.plan.Stage, p.Goal).Rule()
	cas := map[whichCA]*ca{currentCA: p.current, nextCA: p.next}
	p.signer, p.accepted = cas[rule.signer], nil
	var trust Content
	for _, which := range rule.trusted {
		cert, _ := cas[which].contents()
		trust = Content{Certs: slices.Concat(trust.Certs, cert.Certs), New: cert.New}
		// Only a rotation itself moves certificates to the next CA.
		if p.Goal == Steady || which >= rule.signer {
			p.accepted = append(p.accepted, cas[which])
		}
	}
	_, mainKey := cas[rule.trusted[0]].contents()
	files := []wantedFile{{name: keyFile(caPair), content: mainKey}, {name: certFile(caPair), content: trust}}
	if !rule.marked {
		return files
	}
	cert, key := p.next.contents()
	marks := []wantedFile{{name: keyFile(nextPair), content: key}, {name: certFile(nextPair), content: cert}}
	files = append(marks, files...)
	for i := range files {
		files[i].reason = Rotation
	}
	return files
}
