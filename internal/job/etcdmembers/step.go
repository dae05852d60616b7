// Package etcdmembers makes an external etcd's members match the inventory.
//
// [NewPlan] is a pure function from what the hosts hold to a list of steps. Each step runs on one host, asks
// etcd again before it acts, and may be repeated. What a killed run leaves is a state that the planner knows.
package etcdmembers

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Action is what a step does.
type Action string

// The actions, in the order in which a plan has them.
const (
	Verify         Action = "verify"          // changes nothing, so it runs under --check too
	Begin          Action = "begin"           // takes the snapshot, and writes the journal
	MarkExisting   Action = "mark existing"   // keeps a member that loses its data from founding a new cluster
	Prepare        Action = "prepare"         // stops etcd, sets its data aside, and writes its settings
	Join           Action = "join"            // adds a learner, starts it, and promotes it
	CheckAPIServer Action = "check apiserver" // refuses to cut an API server off
	Move           Action = "move"            // gives a member its new address
	Remove         Action = "remove"          // takes a member off the list, and clears its alarm CORRUPT
	Retire         Action = "retire"          // stops and disables the unit of a member that was removed
	Finish         Action = "finish"          // removes the journal, and keeps the names of what was removed
)

// Changes is false for the actions that only look, or that only keep the journal.
func (a Action) Changes() bool { return a != Verify && a != CheckAPIServer && a != Finish }

// Step is one action on one host.
type Step struct {
	Action Action
	Host   string
	Unit   string
	Label  string

	Member     etcd.Member       // the member as it is listed; zero for a host that is none yet
	ClusterID  uint64            `json:",string"`
	Earlier    []etcdhost.Data   // of the cluster before a restore
	Seeds      []string          // client URLs at which to find the cluster
	Settings   etcdhost.Settings // those to write; all of them, where the file is missing
	PeerURLs   []string          // where the member is to be
	WasDown    bool              // the plan rests on the member being down
	IsEviction bool              // for Remove: the member goes for its data
	Lone       bool              // for Move: the member is the whole cluster, and is down
	Losing     []etcd.Member     // for CheckAPIServer, the members that are about to go
	Journal    *Journal          // for Begin and Finish
	Snapshot   bool              // for Begin
}

// checkIsOfThisCluster refuses to set aside what may be another cluster's only copy.
func (s Step) checkIsOfThisCluster(data etcdhost.Data, settings etcdhost.Settings) error {
	isSame := func(earlier etcdhost.Data) bool { return earlier.ClusterID == data.ClusterID }
	if !data.HoldsAnything || data.ClusterID == s.ClusterID || slices.ContainsFunc(s.Earlier, isSame) {
		return nil
	}
	whose := fmt.Sprintf("another cluster, %x", data.ClusterID)
	if data.ClusterID == 0 {
		whose = "a cluster that it does not name"
	}
	return fmt.Errorf("%s holds the etcd data of %s. Take the host out of the group or, if nobody needs that data, stop "+
		"%s there and run `%s`", s.Host, whose, s.Unit, settings.RenameCommand())
}

// Round is some steps, after which the API servers' endpoints are brought up to date.
type Round []Step

// Plan is what to do.
type Plan struct {
	Checks   []Step // they come before any change
	Rounds   []Round
	Last     []Step   // they follow the last update of the endpoints
	Members  []string // a line for each cluster, as it will be
	Problems []string // what the run cannot mend; it fails for these at its end
	Warnings []string
}

func (p *Plan) warnf(format string, a ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, a...))
}

func (p *Plan) reportf(format string, a ...any) {
	p.Problems = append(p.Problems, fmt.Sprintf(format, a...))
}

func (p *Plan) count(unit string, votes etcd.Votes) {
	p.Members = append(p.Members, fmt.Sprintf("%s: %d of %d voting members are healthy, and %d may fail.",
		unit, votes.Healthy, votes.Total, votes.Spare()))
}

func list(names []string) string { return strings.Join(names, ", ") }
