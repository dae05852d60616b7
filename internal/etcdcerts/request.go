package etcdcerts

import (
	"maps"
	"slices"
	"time"

	"keelson/internal/pki"
)

// Request is everything that a plan depends on.
type Request struct {
	Members      []Member
	Nodes        []string // the hosts that need a client certificate
	ControlPlane []string // those of them that link each other's names to their own pair
	Known        []string // further hosts, which need no certificate but have not departed
	SharedNames  []string // in every member's certificate

	Holders map[string]*Holder // the hosts that were inspected
	Absent  []string           // those that need a certificate, and were not

	Key          pki.KeySpec
	Days, CADays int
	RenewDays    int
	CreateCA     bool
	GivenCA      bool // the user named a CA of their own: the first one, or with a Goal the next
	Force        bool // for every host; see also Holder.Force
	Prune        bool
	Goal         Stage // the stage of a rotation to reach, if any
}

// Holder is an inspected host.
type Holder struct {
	Inspection
	Member bool // it holds everything, and is believed
	Force  bool // replace its own pairs
}

func (r *Request) holderNames(membersOnly bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Holders)), func(name string) bool {
		return membersOnly && !r.Holders[name].Member
	})
}

// now is the median of the members' clocks, so that one wrong clock renews nothing.
func (r *Request) now() time.Time {
	var clocks []time.Time
	for _, name := range r.holderNames(true) {
		clocks = append(clocks, r.Holders[name].Now)
	}
	if len(clocks) == 0 {
		return time.Now()
	}
	slices.SortFunc(clocks, time.Time.Compare)
	return clocks[(len(clocks)-1)/2].UTC()
}

// Content is what a file should hold: certificates or a key that exist, then what this run makes.
type Content struct {
	Certs [][]byte `json:"certs,omitempty"`
	KeyID string   `json:"key_id,omitempty"`
	New   string   `json:"new,omitempty"` // a file of one of the plan's orders
}

func (c Content) isEmpty() bool { return len(c.Certs) == 0 && c.KeyID == "" && c.New == "" }

func (c Content) isIn(file *File) bool {
	switch {
	case file == nil || file.BOM || c.New != "":
		return false
	case c.KeyID != "":
		return c.KeyID == file.KeyID
	}
	return slices.EqualFunc(c.Certs, file.Certs, slices.Equal)
}

// Order is a certificate to make.
type Order struct {
	Pair    string      `json:"pair"`
	Reason  string      `json:"reason"`
	Profile pki.Profile `json:"profile"`
	Key     pki.KeySpec `json:"key"`
	KeepKey string      `json:"keep_key,omitempty"` // the ID of the key to use, in place of a new one
}

func (o *Order) contents() (cert, key Content) {
	if o.KeepKey != "" {
		return Content{New: certFile(o.Pair)}, Content{KeyID: o.KeepKey}
	}
	return Content{New: certFile(o.Pair)}, Content{New: keyFile(o.Pair)}
}

// The reasons for which a certificate is issued.
const (
	Missing     = "missing"
	Unreadable  = "unreadable"
	WrongIssuer = "wrong issuer"
	KeyMismatch = "key mismatch"
	NameMissing = "name missing"
	Expired     = "expired"
	Expiring    = "expiring"
	NotYetValid = "not yet valid"
	KeyType     = "key type"
	Forced      = "forced"
)

// What a change does.
const (
	Write  = "write"
	Link   = "link"
	Remove = "remove"
	Repair = "attributes"
)

// Change is one change to one file of a host. The file "." is the directory.
type Change struct {
	File    string  `json:"file"`
	Action  string  `json:"action"`
	Reason  string  `json:"reason"`
	Was     string  `json:"was,omitempty"` // the file's identity when it was inspected
	Content Content `json:"content,omitzero"`
	Target  string  `json:"target,omitempty"` // of a link
}
