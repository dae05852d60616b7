package etcdcerts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"keelson/internal/base/parallel"
	"keelson/internal/base/pki"
)

// Plan is every change of a run. It holds no secret.
type Plan struct {
	Stage      Stage    `json:"stage"` // as found
	Evidence   Evidence `json:"evidence"`
	NewCA      *Order   `json:"new_ca,omitempty"`
	Orders     []*Order `json:"orders,omitempty"`
	SignerCert Content  `json:"signer_certificate,omitzero"`
	SignerKey  Content  `json:"signer_key,omitzero"`

	Issuer  string              `json:"issuer,omitempty"` // empty when nothing changes
	Keys    map[string]KeyFiles `json:"keys,omitempty"`   // by host: where the issuer gets each key
	Changes map[string][]Change `json:"changes,omitempty"`

	// The rest is for the user, and does not go to the issuer.
	Serials   map[string]string   `json:"-"` // by host: of its node certificate, where that stays
	Departed  map[string][]string `json:"-"` // by host: our files that nobody needs
	LeftAlone map[string][]string `json:"-"` // by host: files with names like ours that are not shown to be ours
	Idle      map[string]bool     `json:"-"` // the files of hosts that are in the inventory, and need none
	Failures  map[string][]string `json:"-"` // by host: why it does not get all that it needs
	Warnings  []string            `json:"-"`
	OldCA     string              `json:"-"` // the fingerprint of the CA that a rotation would drop; empty once it does
	Expiry    time.Time           `json:"-"` // the soonest, once the plan is carried out
}

// AllOrders returns the orders, with any for a CA first.
func (p *Plan) AllOrders() []*Order {
	if p.NewCA == nil {
		return p.Orders
	}
	return append([]*Order{p.NewCA}, p.Orders...)
}

// Failure returns why some hosts do not get all that they need, or nil.
func (p *Plan) Failure(hosts ...string) error {
	var all error
	for _, host := range hosts {
		for _, message := range p.Failures[host] {
			all = errors.Join(all, errors.New(message))
		}
	}
	return all
}

// FailedHosts returns the hosts that have a [Plan.Failure].
func (p *Plan) FailedHosts() []string { return slices.Sorted(maps.Keys(p.Failures)) }

type planner struct {
	Request
	members      []string // those that were inspected, sorted
	leaves       []leaf
	leavesOf     map[string][]leaf // by the host that they name
	commonNames  map[string]bool   // of the leaves
	blocked      map[string]bool   // the hosts that cannot take their changes
	clientsNames func() []string   // see namesOfEveryClient

	current, next *ca
	signer        *ca
	accepted      []*ca // the issuers whose certificates stay

	plan Plan
}

// NewPlan decides what every inspected host must change. It reads and writes nothing.
func NewPlan(r *Request) (*Plan, error) {
	p, err := newPlanner(r)
	if err != nil {
		return nil, err
	}
	if silent := r.SilentMembers(); 2*len(silent) > len(r.Members) {
		return nil, fmt.Errorf("most members did not answer, and the rest cannot speak for the cluster, "+
			"so nothing was written: bring back %s", strings.Join(silent, ", "))
	}
	if err := p.findCAs(); err != nil {
		return nil, err
	}
	if p.plan.Stage < Drop && p.current.cert != nil {
		p.plan.OldCA = pki.Fingerprint(p.current.cert)
	}
	p.setForeignHostsAside()
	if err := p.refuseDroppingServed(); err != nil {
		return nil, err
	}
	caFiles := p.caFiles()
	p.warnAboutTheCA()
	pairs := p.planPairs()
	if err := p.checkOrders(); err != nil {
		return nil, err
	}
	p.planHosts(caFiles, pairs)
	if err := p.chooseIssuer(); err != nil {
		return nil, err
	}
	slices.Sort(p.plan.Warnings)
	return &p.plan, nil
}

func newPlanner(r *Request) (*planner, error) {
	leaves, err := r.leaves()
	if err != nil {
		return nil, err
	}
	p := &planner{
		Request: *r, leaves: leaves,
		leavesOf: map[string][]leaf{}, commonNames: map[string]bool{}, blocked: map[string]bool{},
		plan: Plan{
			Changes: map[string][]Change{}, Serials: map[string]string{}, Departed: map[string][]string{},
			LeftAlone: map[string][]string{}, Idle: map[string]bool{}, Failures: map[string][]string{},
		},
	}
	p.Now, p.Hosts = r.Now.UTC().Truncate(time.Second), maps.Clone(r.Hosts)
	p.members = slices.DeleteFunc(p.hostNames(), func(name string) bool { return !p.Hosts[name].IsMember })
	for _, l := range leaves {
		p.leavesOf[l.host] = append(p.leavesOf[l.host], l)
		p.commonNames[l.profile.CommonName] = true
	}
	return p, nil
}

func (p *planner) membersWhere(holds func(Files) bool) []string {
	return slices.DeleteFunc(slices.Clone(p.members), func(member string) bool { return !holds(p.Hosts[member].Files) })
}

func (p *planner) warnf(format string, a ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, a...))
}

func (p *planner) fail(host, message string) {
	p.plan.Failures[host] = append(p.plan.Failures[host], message)
}

func (p *planner) hasValidCA() bool {
	return p.signer.order != nil || p.plan.Evidence.isValid(p.signer.cert)
}

func (p *planner) canSign() bool { return p.signer.hasKey() && p.hasValidCA() }

func (p *planner) warnAboutTheCA() {
	p.plan.Expiry = p.signer.notAfter()
	if p.plan.Expiry.Before(p.Now.AddDate(0, 0, p.RenewDays)) {
		p.warnf("the CA expires on %s, and no certificate can outlive it: run keelson.kube.etcd_rotate_ca",
			day(p.plan.Expiry))
	}
	if p.plan.Stage != Steady && p.Goal == Steady {
		p.warnf("a rotation of the CA stopped in its stage %q: run keelson.kube.etcd_rotate_ca to finish it", p.plan.Stage)
	}
}

// planPairs decides what each pair will be, and returns its key file and then its certificate file, by pair.
func (p *planner) planPairs() map[string][]wantedFile {
	choices, _ := parallel.Map(p.leaves, func(l leaf) (choice, error) { return p.choose(l), nil })
	p.clientsNames = sync.OnceValue(func() []string { return p.namesOfEveryClient(choices) })
	pairs := map[string][]wantedFile{}
	for _, c := range choices {
		key, cert := wantedFile{name: keyFile(c.pair), pair: c.pair}, wantedFile{name: certFile(c.pair), pair: c.pair}
		if c.reason != "" && p.canSign() && !c.unaddressed {
			order := p.order(c)
			p.plan.Orders = append(p.plan.Orders, order)
			cert.content, key.content = order.contents()
			cert.reason, cert.detail, key.reason = c.reason, c.detail, c.reason
			p.noteExpiry(order.Profile.NotAfter)
		} else {
			cert.content, key.content = p.keep(c)
		}
		pairs[c.pair] = []wantedFile{key, cert}
	}
	return pairs
}

// keep returns the contents of a pair that is not issued. They are empty when no copy is fit to spread.
func (p *planner) keep(c choice) (cert, key Content) {
	if c.reason != "" {
		p.cannotIssue(c)
	}
	if c.best == nil || c.reason == WrongIssuer || !c.best.accepted {
		return cert, key
	}
	p.noteExpiry(c.best.cert.NotAfter)
	if !p.plan.Evidence.isValid(c.best.cert) {
		return cert, key
	}
	if c.lacksUsage() {
		p.warnf("%s lacks client usage, or as a member's server usage, so etcd refuses it: force a new one",
			certFile(c.pair))
	}
	if c.pair == pairName("node", c.host) {
		p.plan.Serials[c.host] = pki.Serial(c.best.cert)
	}
	return Content{Certs: c.best.chain}, Content{KeyID: c.best.keyID}
}

func (p *planner) noteExpiry(expiry time.Time) {
	if expiry.Before(p.plan.Expiry) {
		p.plan.Expiry = expiry
	}
}

// cannotIssue fails the pair's host, or only warns where the pair still works or the host is away.
func (p *planner) cannotIssue(c choice) {
	why := "no member has the CA's key: put ca-key.pem on a member, or put this pair there"
	switch {
	case !p.hasValidCA():
		why = "the CA has expired, or is not valid yet: see the manual on replacing it"
	case p.canSign():
		why = "its member did not answer, and its address is unknown: set its ip, or run again when it is back"
	}
	message := fmt.Sprintf("%s needs issuing (%s), but %s", certFile(c.pair), explain(c.reason, c.detail), why)
	if c.reason == Expiring || c.reason == KeyType || c.reason == NameUnwanted || p.canSign() {
		p.warnf("%s", message)
	} else {
		p.fail(c.host, message)
	}
}

// checkOrders finds a company CA's limits before anything is written.
func (p *planner) checkOrders() error {
	for _, order := range p.plan.Orders {
		if len(order.Profile.Names) > 0 && p.signer.cert != nil {
			if err := pki.CheckAllowed(p.signer.cert, order.Profile, p.Now); err != nil {
				return err
			}
		}
	}
	return nil
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func list(names []string) string { return strings.Join(names, ", ") }
