package etcdmembers

import (
	"fmt"
	"maps"
	"slices"

	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Request is the inventory, and what its hosts hold.
type Request struct {
	Clusters     []Cluster // etcd, and perhaps etcd-events
	Remove       []string
	Replace      []string // hosts
	Removed      []string // every name of the members that earlier runs removed
	ControlPlane []string
	Journals     map[string]*Journal // by host
	Snapshot     bool
}

// Cluster is one etcd cluster's hosts.
type Cluster struct {
	Unit      string
	Hosts     []etcdhost.Host
	Departing []etcdhost.Host // the hosts outside the group that etcd_members_remove names
}

// NewPlan returns the steps, or the reason to take none.
func NewPlan(request *Request) (*Plan, error) {
	plan := &Plan{}
	isStacked := func(host etcdhost.Host) bool { return host.InPod }
	if slices.ContainsFunc(request.Clusters[0].Hosts, isStacked) {
		return plan, plan.reportStacked(request)
	}
	if err := checkReplacements(request.Replace, request.Clusters[0].Hosts); err != nil {
		return nil, err
	}
	var works []*work
	for _, cluster := range request.Clusters {
		w, err := planCluster(request, cluster, plan)
		if err != nil {
			return nil, err
		}
		works = append(works, w)
	}
	if err := checkRemovalsAreKnown(request, works); err != nil {
		return nil, err
	}
	plan.arrange(request, works)
	return plan, nil
}

func planCluster(request *Request, cluster Cluster, plan *Plan) (*work, error) {
	if err := checkDisks(cluster); err != nil {
		return nil, err
	}
	if lone := planLoneMove(cluster); lone != nil {
		return lone, lone.checkTwins(cluster.Departing)
	}
	found, err := takeCensus(cluster, request.Replace)
	if err == nil {
		err = found.checkTwins(cluster.Departing)
	}
	if err != nil {
		return nil, err
	}
	w := &work{census: found, plan: plan}
	for _, host := range cluster.Hosts {
		if err := w.consider(host); err != nil {
			return nil, err
		}
	}
	leavers, err := found.leavers(request, cluster.Departing, plan)
	if err != nil {
		return nil, err
	}
	for _, leaving := range leavers {
		w.remove(leaving)
	}
	for _, host := range slices.Sorted(maps.Keys(request.Journals)) {
		for _, gone := range request.Journals[host].Leaving {
			if _, listed := found.cluster.Find(gone.MemberID); !listed && gone.Unit == w.unit {
				w.retire(gone)
			}
		}
	}
	if err := w.checkWhatStays(); err != nil {
		return nil, err
	}
	w.markFounders()
	return w, w.rehearse()
}

// planLoneMove is for a cluster of one, which has no healthy member once its address has changed.
func planLoneMove(cluster Cluster) *work {
	host := cluster.Hosts[0]
	if len(cluster.Hosts) > 1 || !host.Data.HoldsAnything || host.Votes() {
		return nil
	}
	member := etcd.Member{ID: host.Data.MemberID, PeerURLs: host.Settings.URLs(etcdhost.PeerURLs)}
	if host.View != nil {
		if len(host.View.Members) > 1 {
			return nil
		}
		member = host.View.Cluster().Members[0]
	}
	w := &work{census: &census{
		unit: cluster.Unit, hosts: cluster.Hosts, through: host, id: host.Data.ClusterID, cluster: &etcd.Cluster{},
	}}
	if !w.move(host, member) {
		return nil
	}
	w.revivals[0].Lone = true
	return w
}

// arrange puts the steps in order. What restores votes comes first, and what costs them comes last. The API servers
// learn of new members before they lose old ones, and of each move before the next.
func (p *Plan) arrange(request *Request, works []*work) {
	var round Round
	var moves, removals, retirements []Step
	removed := slices.Clone(request.Removed)
	for _, w := range works {
		p.Checks = append(p.Checks, w.checks...)
		round = slices.Concat(round, apiServerChecks(request, w.evictions...), w.marks, w.opening())
		removed = append(removed, w.removed...)
		moves, removals = append(moves, w.moves...), append(removals, w.removals...)
		retirements = append(retirements, w.retirements...)
	}
	changes := len(round)+len(moves)+len(removals) > 0
	keepers := slices.Sorted(maps.Keys(request.Journals))
	removed = slices.Compact(slices.Sorted(slices.Values(removed)))
	if changes {
		begin := works[0].begin(request, retirements)
		begin.Journal.Removed = removed
		round = slices.Insert(round, 0, begin)
		keepers = append(keepers, begin.Host)
	} else if len(keepers) == 0 {
		return
	}
	for _, host := range works[0].hosts {
		if len(removed) > 0 && host.Silent == "" { // each keeps the names, since any may be the next to go
			keepers = append(keepers, host.Name)
		}
	}
	for _, move := range moves {
		p.Rounds = append(p.Rounds, slices.Concat(round, apiServerChecks(request, move), Round{move}))
		round = nil
	}
	if len(moves) == 0 {
		p.Rounds = append(p.Rounds, round)
	}
	for _, w := range works {
		p.Last = append(p.Last, apiServerChecks(request, w.removals...)...)
	}
	p.Last = slices.Concat(p.Last, removals, retirements)
	for _, host := range slices.Compact(slices.Sorted(slices.Values(keepers))) {
		finish := works[0].step(Finish, host, "note on %s that the run is finished", host)
		finish.Journal = &Journal{Version: journalVersion, Removed: removed}
		p.Last = append(p.Last, finish)
	}
}

func (w *work) begin(request *Request, retirements []Step) Step {
	step := w.step(Begin, w.through.Name, "note on %s that a run has begun", w.through.Name)
	// A lone member that is down can give none, and its move touches no data.
	if step.Snapshot = request.Snapshot && w.through.Status != nil; step.Snapshot {
		step.Label = fmt.Sprintf("take a snapshot on %s, and note that a run has begun", w.through.Name)
	}
	step.Journal = &Journal{Version: journalVersion}
	for _, retirement := range retirements {
		gone := Departure{retirement.Unit, retirement.Member.ID, retirement.Host}
		step.Journal.Leaving = append(step.Journal.Leaving, gone)
	}
	return step
}

// apiServerChecks returns a step for each control-plane host, before steps that take members of one cluster away.
func apiServerChecks(request *Request, before ...Step) (checks []Step) {
	if len(before) == 0 {
		return nil
	}
	for _, host := range request.ControlPlane {
		check := Step{Action: CheckAPIServer, Host: host, Unit: before[0].Unit}
		check.ClusterID = before[0].ClusterID
		check.Label = fmt.Sprintf("check that the API server on %s keeps a live member of %s", host, check.Unit)
		for _, step := range before {
			check.Losing = append(check.Losing, step.Member)
		}
		checks = append(checks, check)
	}
	return checks
}
