package etcdcerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/parallel"
	"keelson/internal/pki"
)

// Plan is every change of a run. It holds no secret.
type Plan struct {
	Stage      Stage    `json:"stage"` // as found
	NewCA      *Order   `json:"new_ca,omitempty"`
	Orders     []*Order `json:"orders,omitempty"`
	SignerCert Content  `json:"signer_certificate,omitzero"`
	SignerKey  Content  `json:"signer_key,omitzero"`

	Issuer  string                       `json:"issuer,omitempty"` // empty when nothing changes
	Keys    map[string]map[string]string `json:"keys,omitempty"`   // host, key ID, file: where the issuer gets each key
	Changes map[string][]Change          `json:"changes,omitempty"`

	Serials  map[string]string   `json:"-"` // of each host's node certificate, where that stays
	Departed map[string][]string `json:"-"` // each host's files that nobody needs
	Idle     map[string]bool     `json:"-"` // the files of hosts that are in the inventory, and need none
	Failures map[string][]string `json:"-"` // each host's certificates that are bad, and cannot be issued
	Warnings []string            `json:"-"`
	Expiry   time.Time           `json:"-"` // the soonest, once the plan is carried out
}

type planner struct {
	*Request
	now      time.Time
	members  []string // those that were inspected, sorted
	wanted   []leaf
	leavesOf map[string][]leaf // by the host that they name
	subjects map[string]bool   // their common names

	current, next, signer *ca
	accepted              []*ca
	plan                  Plan
}

// wanted is a file that a host should have. With no content, what is there is left alone.
type wanted struct {
	file, pair string
	content    Content
	target     string
	reason     string // for changing it, where that is not the host's own copy
}

// NewPlan decides what every inspected host must change. It reads and writes nothing.
func NewPlan(r *Request) (*Plan, error) {
	leaves, err := r.leaves()
	if err != nil {
		return nil, err
	}
	p := &planner{Request: r, now: r.now().Truncate(time.Second), members: r.holderNames(true), wanted: leaves, leavesOf: map[string][]leaf{}, subjects: map[string]bool{}}
	p.plan = Plan{Changes: map[string][]Change{}, Serials: map[string]string{}, Departed: map[string][]string{}, Idle: map[string]bool{}, Failures: map[string][]string{}}
	for _, l := range leaves {
		p.leavesOf[l.host] = append(p.leavesOf[l.host], l)
		p.subjects[l.profile.CommonName] = true
	}
	if err := p.findCAs(); err != nil {
		return nil, err
	}
	everything := p.caFiles()
	trust := everything[len(everything)-1]
	if p.plan.Expiry = p.signer.notAfter(); p.plan.Expiry.Before(p.now.AddDate(0, 0, r.RenewDays)) {
		p.warnf("the CA expires on %s, and no certificate can outlive it: run keelson.kube.etcd_rotate_ca", day(p.plan.Expiry))
	}
	if p.plan.Stage != Steady && r.Goal == Steady {
		p.warnf("a rotation of the CA stopped in its stage %q: run keelson.kube.etcd_rotate_ca to finish it", p.plan.Stage)
	}
	choices, _ := parallel.Map(leaves, p.choose)
	own := map[string][]wanted{}
	for _, c := range choices {
		pair := p.settle(c)
		everything = append(everything, pair...)
		if c.pair == pairName("node", c.host) {
			own[c.host] = pair
		}
	}
	if err := p.checkOrders(); err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, host := range r.Known {
		known[certFile(pairName("node", host))], known[keyFile(pairName("node", host))] = true, true
	}
	for host, holder := range r.Holders {
		files, kept := everything, known
		if !holder.Member {
			files, kept = slices.Concat([]wanted{trust}, own[host], p.links(host)), nil
		}
		files = slices.Concat(files, p.linksInUse(host, files))
		if pair := own[host]; len(pair) > 0 && pair[0].content.isEmpty() {
			for i := range files {
				files[i].target = "" // a link would lead nowhere, and what it replaces may work
			}
		}
		p.compare(host, files, kept)
	}
	p.chooseIssuer()
	slices.Sort(p.plan.Warnings)
	return &p.plan, nil
}

func (p *planner) warnf(format string, a ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, a...))
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (p *planner) canSign() bool {
	return (p.signer.keyID != "" || p.signer.order != nil) && p.signer.notAfter().After(p.now)
}

// settle orders a leaf if it needs and can have that, and returns its key file and then its certificate file.
func (p *planner) settle(c choice) []wanted {
	key, cert := wanted{file: keyFile(c.pair), pair: c.pair}, wanted{file: certFile(c.pair), pair: c.pair}
	expiry := p.plan.Expiry
	if c.reason != "" && p.canSign() && !c.unaddressed {
		order := p.order(c)
		p.plan.Orders = append(p.plan.Orders, order)
		cert.content, key.content = order.contents()
		cert.reason, key.reason, expiry = c.reason+c.detail, c.reason, order.Profile.NotAfter
	} else {
		if c.reason != "" {
			p.cannotIssue(c)
		}
		if c.best != nil && c.best.accepted {
			cert.content, key.content, expiry = Content{Certs: c.best.chain}, Content{KeyID: c.best.keyID}, c.best.cert.NotAfter
			if c.lacksUsage() {
				p.warnf("%s lacks client usage, or as a member's server usage, so etcd refuses it: force a new one", certFile(c.pair))
			}
			if c.pair == pairName("node", c.host) {
				p.plan.Serials[c.host] = pki.Serial(c.best.cert)
			}
		}
	}
	if expiry.Before(p.plan.Expiry) {
		p.plan.Expiry = expiry
	}
	return []wanted{key, cert}
}

// checkOrders finds a company CA's limits before anything is written. Only members' certificates have names.
func (p *planner) checkOrders() error {
	for _, order := range p.plan.Orders {
		if order.Profile.Server && p.signer.cert != nil {
			if err := pki.CheckAllowed(p.signer.cert, order.Profile, p.now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) cannotIssue(c choice) {
	why := "no member has the CA's key: put ca-key.pem on a member, or put this pair there"
	switch {
	case !p.signer.notAfter().After(p.now):
		why = "the CA has expired: see the manual on replacing it"
	case p.canSign():
		why = "its member did not answer, and its address is unknown: set its ip, or run again when it is back"
	}
	message := fmt.Sprintf("%s needs issuing (%s%s), but %s", certFile(c.pair), c.reason, c.detail, why)
	if c.reason == Expiring || c.reason == KeyType || p.canSign() {
		p.warnf("%s", message)
	} else {
		p.plan.Failures[c.host] = append(p.plan.Failures[c.host], message)
	}
}

// links lets kubeadm's shared configuration, which names one host's files, work on every control-plane host.
func (p *planner) links(host string) []wanted {
	if !slices.Contains(p.ControlPlane, host) {
		return nil
	}
	var links []wanted
	own := pairName("node", host)
	for _, other := range p.ControlPlane {
		if pair := pairName("node", other); other != host {
			links = append(links, wanted{file: keyFile(pair), target: keyFile(own)}, wanted{file: certFile(pair), target: certFile(own)})
		}
	}
	return links
}

// linksInUse keeps a departed host's names alive where kube-apiserver still reads them. A real file
// there stays until it would be pruned, or left behind by a rotation.
func (p *planner) linksInUse(host string, files []wanted) []wanted {
	if !slices.Contains(p.ControlPlane, host) {
		return nil
	}
	var links []wanted
	holder, own := p.Holders[host], pairName("node", host)
	for _, file := range holder.InUse {
		have := holder.Files[file]
		if slices.ContainsFunc(files, func(w wanted) bool { return w.file == file }) || have != nil && have.Link == "" && !p.Prune && p.Goal == Steady {
			continue
		}
		link := wanted{file: file, target: certFile(own)}
		if strings.HasSuffix(file, "-key.pem") {
			link.target = keyFile(own)
		}
		links = append(links, link)
	}
	return links
}

// compare records how a host differs from the files it should have. It may also keep those that are known.
func (p *planner) compare(host string, files []wanted, known map[string]bool) {
	holder := p.Holders[host]
	surplus := maps.Clone(holder.Files)
	var changes []Change
	add := func(file, action, reason string, w wanted) {
		changes = append(changes, Change{file, action, reason, holder.Files[file].identity(), w.content, w.target})
	}
	if holder.Misowned {
		add(".", Repair, "owner or mode", wanted{})
	}
	for _, w := range files {
		have := holder.Files[w.file]
		delete(surplus, w.file)
		switch {
		case w.target != "" && (have == nil || have.Link != w.target):
			add(w.file, Link, "kubeadm shares one file name", w)
		case !w.content.isEmpty() && !w.content.isIn(have):
			add(w.file, Write, cmp.Or(w.reason, p.ownFault(holder, w)), w)
		case have != nil && have.Misowned:
			add(w.file, Repair, "owner or mode", wanted{})
		}
	}
	// The key goes first: while the certificate is there, the rotation is not over.
	for _, file := range []string{keyFile(nextPair), certFile(nextPair)} {
		if p.Goal == Finish && holder.Member && surplus[file] != nil {
			add(file, Remove, "rotation", wanted{})
		}
	}
	for _, file := range slices.Sorted(maps.Keys(surplus)) {
		switch {
		case file == keyFile(caPair):
			p.warnf("%s is no member, yet holds ca-key.pem: remove it by hand, if the members have theirs", host)
		case !leafFile.MatchString(file):
		case known[file]:
			p.plan.Idle[file] = true
		case p.Prune:
			add(file, Remove, "departed", wanted{})
		default:
			p.plan.Departed[host] = append(p.plan.Departed[host], file)
		}
	}
	if len(changes) > 0 {
		p.plan.Changes[host] = changes
	}
}

// ownFault says why a host's copy gives way to a good one.
func (p *planner) ownFault(holder *Holder, w wanted) string {
	have := holder.Files[w.file]
	certs := pki.Parse(have.certs())
	switch {
	case have == nil || have.Link != "":
		return Missing
	case have.BOM || len(certs) == 0 && have.KeyID == "":
		return Unreadable
	case w.pair == "" && len(certs) > 1:
		return "holds more than the issuing CA"
	case w.pair == "":
		return "not the members' CA"
	case defect(holder.Files, w.pair) == KeyMismatch:
		return KeyMismatch
	case len(certs) > 0 && !slices.ContainsFunc(p.accepted, func(issuer *ca) bool { return issuer.signed(certs[0]) }):
		return WrongIssuer
	}
	return "superseded"
}
