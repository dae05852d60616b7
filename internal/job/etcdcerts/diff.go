package etcdcerts

import (
	"cmp"
	"fmt"
	"time"

	"keelson/internal/base/pki"
)

// Diff is a file before and after, as parsed facts.
type Diff struct{ File, Before, After string }

// Diffs describes a host's changes. A key shows as its ID, and no more.
func (p *Plan) Diffs(host string, files Files) []Diff {
	var diffs []Diff
	var orders map[string]*Order
	for _, change := range p.Changes[host] {
		after := facts(change.Content.Certs, change.Content.KeyID, change.Target)
		if change.Content.New != "" {
			if orders == nil {
				orders = p.ordersByFile()
			}
			if order := orders[change.Content.New]; order != nil {
				profile := order.Profile
				after += profileFacts("CN="+profile.CommonName, profile.Names, order.Key, profile.NotAfter, "(new)")
			} else {
				after = "private key: (new)\n"
			}
		}
		before := ""
		if have := files[change.File]; have != nil {
			before = cmp.Or(facts(have.Certs, have.KeyID, have.Link), "(unreadable)\n")
		}
		if change.Action == Repair {
			before, after = "owner and mode: as found\n", "owner and mode: as set\n"
		}
		if change.isForFollower() {
			before, after = "hard links: to the old files\n", "hard links: to the new files\n"
		}
		diffs = append(diffs, Diff{change.File + " (" + change.Why() + ")", before, after})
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

func facts(certs [][]byte, keyID, link string) (text string) {
	for _, cert := range pki.Parse(certs) {
		key := pki.SpecOf(cert.PublicKey)
		text += profileFacts(cert.Subject.String(), pki.Names(cert), key, cert.NotAfter, pki.Serial(cert))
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
