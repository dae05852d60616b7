package etcdcerts

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
)

// Certificate describes one certificate, wherever it is held.
type Certificate struct {
	File     string   `json:"file" doc:"The file's name."`
	Subject  string   `json:"subject" doc:"The subject; empty when the file is missing or unreadable."`
	Names    []string `json:"names" doc:"The DNS names and IP addresses."`
	Serial   string   `json:"serial" doc:"The serial number, in hex."`
	Key      string   `json:"key" doc:"The key's type and size."`
	Expires  string   `json:"expires" doc:"When the certificate expires, in RFC 3339."`
	DaysLeft int      `json:"days_left" doc:"The whole days until the certificate expires."`
	Problems []string `json:"problems" doc:"What is wrong with the certificate, such as a missing name."`
	Hosts    []string `json:"hosts"`
	Due      bool     `json:"due" doc:"Whether the certificate is wanted, and expires within C(warn_days)."`
	Unwanted bool     `json:"-"` // no run would renew it
}

// Report describes every certificate that is there or should be, soonest expiry first.
// The problems are what plan would mend; with no plan there are only those of each pair in itself.
func Report(r *Request, plan *Plan, warnDays int) []Certificate {
	plan = cmp.Or(plan, &Plan{})
	now := r.Now
	rows := map[string]*Certificate{}
	for _, host := range r.hostNames() {
		files := r.Hosts[host].Files
		problems := problemsOn(host, files, plan)
		for _, name := range slices.Sorted(maps.Keys(problems)) {
			certs := files[name].certs()
			if len(certs) == 0 {
				certs = []*x509.Certificate{nil}
			} else if name != certFile(caPair) {
				certs = certs[:1]
			}
			for _, cert := range certs {
				row := newRow(name, cert, now, warnDays)
				row.Unwanted = plan.Idle[name] || slices.Contains(plan.Departed[host], name) ||
					slices.Contains(plan.LeftAlone[host], name)
				row.Due = row.Due && !row.Unwanted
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
func problemsOn(host string, files Files, plan *Plan) map[string][]string {
	problems := map[string][]string{}
	note := func(name string, found ...string) {
		if isKeyFile(name) && files[name].cert() == nil {
			name = certFile(pairOf(name))
		}
		problems[name] = append(problems[name], found...)
	}
	for name, file := range files {
		if hasOurName(name) && !file.isLink() {
			note(name)
		}
	}
	for name := range problems {
		// In a rotation, ca.pem holds two CAs, and its key is the first's or the second's.
		if defect := files.defect(strings.TrimSuffix(name, ".pem")); defect != "" && name != certFile(caPair) {
			note(name, string(defect))
		}
	}
	for _, change := range plan.Changes[host] {
		if hasOurName(change.File) {
			note(change.File, change.Why())
		}
	}
	for _, name := range plan.Departed[host] {
		note(name, string(Departed))
	}
	for _, name := range plan.LeftAlone[host] {
		note(name, "not ours")
	}
	return problems
}

func newRow(file string, cert *x509.Certificate, now time.Time, warnDays int) *Certificate {
	row := &Certificate{File: file, Names: []string{}, Problems: []string{}}
	if cert == nil {
		return row
	}
	row.Subject, row.Names, row.Serial = cert.Subject.String(), pki.Names(cert), pki.Serial(cert)
	row.Key = pki.SpecOf(cert.PublicKey).String()
	row.Expires = cert.NotAfter.UTC().Format(time.RFC3339)
	row.DaysLeft = int((cert.NotAfter.Unix() - now.Unix()) / (24 * 60 * 60)) // a Duration ends at 292 years
	row.Due = cert.NotAfter.Before(now.AddDate(0, 0, warnDays))
	switch {
	case !cert.NotAfter.After(now):
		row.Problems = []string{string(Expired)}
	case row.Due:
		row.Problems = []string{string(Expiring)}
	case isEarly(cert, now):
		row.Problems = []string{string(NotYetValid)}
	}
	return row
}
