package etcdcerts

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/pki"
)

// Certificate describes one certificate, wherever it is held.
type Certificate struct {
	File     string   `json:"file" doc:"The file's name."`
	Subject  string   `json:"subject" doc:"The subject; empty when the file is missing or unreadable."`
	Names    []string `json:"names" doc:"The DNS names and IP addresses."`
	Serial   string   `json:"serial" doc:"The serial number, in hex."`
	Key      string   `json:"key" doc:"The key's type and size."`
	Expires  string   `json:"expires" doc:"When it expires, in RFC 3339."`
	DaysLeft int      `json:"days_left" doc:"Whole days until then."`
	Problems []string `json:"problems" doc:"What is wrong with it."`
	Hosts    []string `json:"hosts"`
	Due      bool     `json:"due" doc:"Whether it is wanted, and expires inside the warning window."`
	Unwanted bool     `json:"-"` // no run would renew it
}

// Report describes every certificate that is there or should be, soonest expiry first.
// The problems are what plan would mend; with no plan there are only those of each pair in itself.
func Report(r *Request, plan *Plan, warnDays int) []Certificate {
	plan = cmp.Or(plan, &Plan{})
	now := r.now()
	rows := map[string]*Certificate{}
	for _, host := range r.holderNames(false) {
		files := r.Holders[host].Files
		problems := problemsOn(host, files, plan)
		for _, name := range slices.Sorted(maps.Keys(problems)) {
			certs := pki.Parse(files[name].certs())
			if len(certs) == 0 {
				certs = []*x509.Certificate{nil}
			} else if name != certFile(caPair) {
				certs = certs[:1]
			}
			for _, cert := range certs {
				row := newRow(name, cert, now, warnDays)
				if row.Unwanted = plan.Idle[name] || slices.Contains(problems[name], "departed"); row.Unwanted {
					row.Due = false
				}
				if plan.Idle[name] {
					row.Problems = []string{"not needed"}
				}
				row.Problems = append(row.Problems, problems[name]...)
				slices.Sort(row.Problems)
				row.Problems = slices.Compact(row.Problems)
				id := fmt.Sprint(name, row.Serial, row.Problems)
				rows[id] = cmp.Or(rows[id], row)
				rows[id].Hosts = append(rows[id].Hosts, host)
			}
		}
	}
	report := make([]Certificate, 0, len(rows))
	for _, row := range rows {
		report = append(report, *row)
	}
	slices.SortFunc(report, func(a, b Certificate) int {
		return cmp.Or(cmp.Compare(a.Expires, b.Expires), cmp.Compare(a.File, b.File), cmp.Compare(a.Hosts[0], b.Hosts[0]))
	})
	return report
}

// problemsOn has an entry for each certificate file that a host has or lacks. A key's problems are its certificate's.
func problemsOn(host string, files map[string]*File, plan *Plan) map[string][]string {
	problems := map[string][]string{}
	note := func(file, problem string) {
		if pair, isKey := strings.CutSuffix(file, "-key.pem"); isKey && len(files[file].certs()) == 0 {
			file = certFile(pair)
		}
		if list := problems[file]; problem == "" {
			problems[file] = list
		} else {
			problems[file] = append(list, problem)
		}
	}
	for name, file := range files {
		if isOurs(name) && file.Link == "" {
			note(name, "")
		}
	}
	for name := range problems {
		if name != certFile(caPair) { // in a rotation it holds two
			note(name, defect(files, strings.TrimSuffix(name, ".pem")))
		}
	}
	for _, change := range plan.Changes[host] {
		if change.File != "." {
			note(change.File, change.Reason)
		}
	}
	for _, file := range plan.Departed[host] {
		note(file, "departed")
	}
	return problems
}

func newRow(file string, cert *x509.Certificate, now time.Time, warnDays int) *Certificate {
	row := &Certificate{File: file, Names: []string{}, Problems: []string{}}
	if cert == nil {
		return row
	}
	row.Subject, row.Names, row.Serial, row.Key = cert.Subject.String(), pki.Names(cert), pki.Serial(cert), pki.SpecOf(cert.PublicKey).String()
	row.Expires, row.DaysLeft = cert.NotAfter.UTC().Format(time.RFC3339), int((cert.NotAfter.Unix()-now.Unix())/(24*60*60))
	switch row.Due = cert.NotAfter.Before(now.AddDate(0, 0, warnDays)); {
	case !cert.NotAfter.After(now):
		row.Problems = []string{Expired}
	case row.Due:
		row.Problems = []string{Expiring}
	case isEarly(cert, now):
		row.Problems = []string{NotYetValid}
	}
	return row
}

// Diff is a file before and after, as parsed facts.
type Diff struct{ File, Before, After string }

// Diffs describes a host's changes. A key shows as its ID, and no more.
func (p *Plan) Diffs(host string, holder *Holder) []Diff {
	var diffs []Diff
	var orders map[string]*Order
	for _, change := range p.Changes[host] {
		after := facts(change.Content.Certs, change.Content.KeyID, change.Target)
		if change.Content.New != "" {
			if orders == nil {
				orders = p.ordersByFile()
			}
			if order := orders[change.Content.New]; order != nil {
				after += profileFacts("CN="+order.Profile.CommonName, order.Profile.Names, order.Key, order.Profile.NotAfter, "(new)")
			} else {
				after = "private key: (new)\n"
			}
		}
		before := ""
		if have := holder.Files[change.File]; have != nil {
			before = cmp.Or(facts(have.Certs, have.KeyID, have.Link), "(unreadable)\n")
		}
		if change.Action == Repair {
			before, after = "owner and mode: as found\n", "owner and mode: as set\n"
		}
		diffs = append(diffs, Diff{change.File + " (" + change.Reason + ")", before, after})
	}
	return diffs
}

func (p *Plan) ordersByFile() map[string]*Order {
	orders := map[string]*Order{}
	for _, order := range p.AllOrders() {
		orders[certFile(order.Pair)] = order
	}
	return orders
}

// AllOrders returns the orders, with any for a CA first.
func (p *Plan) AllOrders() []*Order {
	if p.NewCA == nil {
		return p.Orders
	}
	return append([]*Order{p.NewCA}, p.Orders...)
}

func facts(certs [][]byte, keyID, link string) (text string) {
	for _, cert := range pki.Parse(certs) {
		text += profileFacts(cert.Subject.String(), pki.Names(cert), pki.SpecOf(cert.PublicKey), cert.NotAfter, pki.Serial(cert))
	}
	if keyID != "" {
		text += "private key: " + keyID[:12] + "\n"
	}
	if link != "" {
		text += "link to: " + link + "\n"
	}
	return text
}

func profileFacts(subject string, names []string, key pki.KeySpec, expiry time.Time, serial string) string {
	text := fmt.Sprintf("subject: %s\nserial: %s\nkey: %s\nexpires: %s\n", subject, serial, key, day(expiry))
	for _, name := range names {
		text += "name: " + name + "\n"
	}
	return text
}
