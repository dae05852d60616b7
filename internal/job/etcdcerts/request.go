package etcdcerts

import (
	"maps"
	"math"
	"slices"
	"time"

	"keelson/internal/base/pki"
)

// Request is everything that a plan depends on.
type Request struct {
	Members      []Member
	Nodes        []string // the hosts that need a client certificate
	Clients      []Client
	ControlPlane []string // those of Nodes that link each other's names to their own pair
	Known        []string // further hosts, which need no certificate but have not departed
	SharedNames  []string // in every member's certificate
	DropNames    []string // in no certificate; canonical

	Hosts  map[string]*Inspected // those that were inspected
	Absent []string              // those that need a certificate, and were not inspected
	Now    time.Time             // by the controller's clock

	Key          pki.KeySpec
	Days, CADays int
	RenewDays    int
	CreateCA     bool
	MayBeSliced  bool // the inventory may be a part of the whole, and the user has not asked for a CA outright
	GivenCA      bool // the user named a CA of their own: the first one, or with a Goal the next
	Force        bool // for every host; see also Host.Force
	Prune        bool
	Goal         Stage // the stage of a rotation to reach, if any
	// MarkedCA is the [Plan.OldCA] of a rotation that is marked as unfinished.
	MarkedCA *string
}

// Inspected is an inspected host.
type Inspected struct {
	Inspection
	Usage
	IsMember bool // it holds every file, and the others are restored from it
	Force    bool // replace its own pairs
}

func (r *Request) hostNames() []string { return slices.Sorted(maps.Keys(r.Hosts)) }

// SilentMembers returns the members that were not inspected.
func (r *Request) SilentMembers() (names []string) {
	for _, member := range r.Members {
		if slices.Contains(r.Absent, member.Name) {
			names = append(names, member.Name)
		}
	}
	return names
}

// AssumeWritable lets a plan list a host's changes, though its disk or this user could not make them.
func (h *Inspected) AssumeWritable() { h.Unwritable, h.Room = "", math.MaxInt32 }
