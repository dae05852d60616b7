// Package etcdrestore brings an etcd back from a snapshot, whether or not it still has a quorum.
//
// The snapshot is restored beside the old data on every member before anything stops, and the old data is
// only renamed. Every step may be repeated, and a [Journal] on each member lets a second run finish the first.
package etcdrestore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Action is what a step does.
type Action string

// The actions, in the order in which a plan has them.
const (
	CheckPeers     Action = "check peers"
	CheckKeys      Action = "check keys"
	Verify         Action = "verify"
	Stage          Action = "stage"
	ParkPods       Action = "park pods"
	Stop           Action = "stop"
	SaveOld        Action = "save old"
	Swap           Action = "swap"
	Start          Action = "start"
	AwaitMember    Action = "await member"
	UnparkPods     Action = "unpark pods"
	AwaitAPIServer Action = "await apiserver"
	Finish         Action = "finish"
)

// IsCheck is true for the actions that come first, and run under --check too.
func (a Action) IsCheck() bool { return a == CheckPeers || a == CheckKeys || a == Verify }

// Changes is false for the actions that only look, or that only keep the journal.
func (a Action) Changes() bool {
	return !a.IsCheck() && !slices.Contains([]Action{AwaitMember, AwaitAPIServer, Finish}, a)
}

// Step is one action on one host.
type Step struct {
	Action Action
	Host   string
	Label  string

	Intent   Intent
	Peer     etcd.Member       // this member, as the initial cluster has it
	Settings etcdhost.Settings // those to write
	Snapshot etcdsnapshot.File // on this host

	GivenPath    string
	OldClusterID uint64 `json:",string"` // of the data that the plan saw
	SavesOld     bool
	Quota        int64 `json:",string"`
	Room         int64 // that the staging needs
	MemberCount  int

	Outsiders []Outsider     // for CheckPeers
	Secrets   []SecretSample // for CheckKeys
}

// Request is the inventory, and what its hosts hold.
type Request struct {
	Members      []etcdhost.Host
	ControlPlane []string
	Surveys      map[string]Survey // by host
	Snapshot     *Snapshot

	Off            match.Names // the members that the user knows to be off
	Unrelated      match.Names // the addresses that the user knows to be another cluster's by now
	AcceptsForeign bool
	SaveSurvivor   bool
	Again          bool   // restore even what has been restored
	HasBegun       bool   // an unfinished restore may have stopped something
	FreshToken     string // for a restore that is not resumed
}

// Plan is what to do. The snapshot is carried to the members that lack it between Checks and Staging.
type Plan struct {
	Checks, Staging, Stopping []Step
	Saving                    []Step // of which only the furthest member's is to be taken
	Restoring, Last           []Step

	Lacking  []string // the members that need a copy
	Loss     string   // what the restore undoes; empty when its data is in place everywhere
	Warnings []string
	IsDone   bool // the cluster runs on this snapshot already
}

// NewPlan returns the steps, or the reason to take none.
func NewPlan(r *Request) (*Plan, error) {
	all, err := r.members()
	if err != nil {
		return nil, err
	}
	far := r.progress(all)
	if far.isDone {
		return &Plan{IsDone: true}, nil
	}
	if err := errors.Join(r.checkMembers(far), r.checkAPIServers()); err != nil {
		return nil, err
	}
	plan := &Plan{}
	var members, old, pods []Step
	hasBegun, isOldRunning := false, false
	for i, host := range r.Members {
		survey := r.Surveys[host.Name]
		switch isStaged := r.isStaged(host, far); {
		case far.hasRestored(host):
			hasBegun = true
		case far.view != nil && !isStaged && host.Data.InUse && host.Data.HoldsAnything:
			return nil, fmt.Errorf("%s runs another etcd than the restored one: stop it, and run again", host.Name)
		case far.view != nil && !isStaged: // the data of a first start would be behind what the others know of it
			plan.Warnings = append(plan.Warnings, host.Name+" has no data of the restored cluster, which runs without it. "+
				"Run keelson.kube.etcd_members afterwards, or keelson.kube.kubeadm_join for a stacked member.")
			continue
		case !isStaged && r.Snapshot.IsGone:
			return nil, NoSnapshot(r.Snapshot.Path, r.Surveys)
		default:
			old, isOldRunning = append(old, all[i]), isOldRunning || host.Data.InUse
			if !isStaged && !r.isSnapshot(survey.Copy) && all[i].Snapshot.Path == survey.CopyPath {
				plan.Lacking = append(plan.Lacking, host.Name)
			}
		}
		members = append(members, all[i])
	}
	for _, host := range r.ControlPlane {
		if r.Surveys[host].HasPods {
			pods = append(pods, Step{Host: host})
		}
	}
	// Once a member has been swapped, the way back is saved, unless an old member has been started since.
	savesOld, memberCount := r.SaveSurvivor && (!hasBegun || isOldRunning), len(members)
	if far.view != nil {
		memberCount = len(far.view.Members)
	}
	each := func(on []Step, action Action, format string) (steps []Step) {
		for _, step := range on {
			step.Action, step.Label = action, fmt.Sprintf(format, step.Host)
			step.Intent, step.SavesOld, step.MemberCount = far.Intent, savesOld, memberCount
			steps = append(steps, step)
		}
		return steps
	}
	if plan.Checks, err = r.checks(members, pods, hasBegun, plan); err != nil {
		return nil, err
	}
	if len(old) > 0 {
		plan.Loss = r.loss()
		plan.Checks = append(plan.Checks, each(old, Verify, "check that %s can restore and run etcd")...)
		plan.Staging = each(old, Stage, "restore the snapshot beside the old data on %s")
		plan.Stopping = slices.Concat(
			each(pods, ParkPods, "stop the API server, the controller manager and the scheduler on %s"),
			each(old, Stop, "stop etcd on %s"))
		if savesOld {
			plan.Saving = each(old, SaveOld, "save the old data of %s, if it is furthest ahead")
		}
	}
	plan.Restoring = slices.Concat(
		each(old, Swap, "put the restored data in place on %s"),
		each(members, Start, "start etcd on %s"),
		each(members, AwaitMember, "wait for etcd on %s"),
		each(pods, UnparkPods, "start the API server, the controller manager and the scheduler on %s"),
		each(pods, AwaitAPIServer, "wait for the API server on %s"))
	plan.Last = each(all, Finish, "note on %s that the restore is finished")
	return plan, nil
}

func (r *Request) loss() string {
	loss := "every change that was made after the snapshot " + r.Snapshot.Describe()
	if revision := r.revision(); revision > 0 {
		loss += fmt.Sprintf(". The cluster is now at revision %d", revision)
	}
	return loss
}

// checks returns those of the snapshot and its peers. A restore that has begun is stopped only by a peer that runs.
func (r *Request) checks(members, pods []Step, hasBegun bool, plan *Plan) (checks []Step, err error) {
	if err := checkFits(r.Snapshot.LiveBytes, r.quota()); err != nil && !hasBegun {
		return nil, err
	}
	isDecided, ofSnapshot := hasBegun || r.Snapshot.IsGone, r.Snapshot.Peers
	if cause := r.whyForeign(); cause != "" && !r.Snapshot.IsGone {
		text := fmt.Sprintf("%s seems to be of another cluster, since %s", r.Snapshot.Path, cause)
		if !r.AcceptsForeign && !isDecided {
			return nil, fmt.Errorf("%s. %s", text, acceptForeign)
		}
		plan.Warnings, ofSnapshot = append(plan.Warnings, text+"."), nil // that cluster may well run
	}
	outsiders := r.outsiders(ofSnapshot)
	for i := range outsiders {
		outsiders[i].IsOff = outsiders[i].IsOff || hasBegun
	}
	for _, member := range members {
		if len(outsiders) > 0 {
			checks = append(checks, Step{
				Action: CheckPeers, Host: member.Host, Outsiders: outsiders,
				Label: "check from " + member.Host + " that the members outside the inventory are stopped",
			})
		}
	}
	for _, plane := range pods {
		if len(r.Snapshot.Secrets) > 0 && !r.AcceptsForeign && !isDecided {
			checks = append(checks, Step{
				Action: CheckKeys, Host: plane.Host, Secrets: r.Snapshot.Secrets,
				Label: "check that " + plane.Host + " can read the snapshot's Secrets",
			})
		}
	}
	return checks, nil
}

func (r *Request) isSnapshot(file *etcdsnapshot.File) bool {
	return file != nil && file.Checksum == r.Snapshot.Checksum
}

// members returns, for each member, what all its steps have in common.
func (r *Request) members() (members []Step, err error) {
	model := slices.IndexFunc(r.Members, func(host etcdhost.Host) bool { return host.Settings != nil })
	if model < 0 {
		return nil, errors.New("no member has etcd's settings: install etcd first, or set etcd_restore_env_file")
	}
	inPods := slices.ContainsFunc(r.Members, func(host etcdhost.Host) bool { return host.InPod })
	for _, host := range r.Members {
		settings := host.Settings
		switch {
		case inPods && !host.InPod:
			return nil, fmt.Errorf("etcd runs in static pods, and %s has no member's manifest. Take it out of the "+
				"inventory for the restore, and join it afterwards", host.Name)
		case inPods:
		case settings == nil:
			settings = host.SettingsLike(r.Members[model], host.NewMemberName("etcd"))
		default:
			settings = host.Readdressed().With(etcdhost.Settings{etcdhost.InitialState: "existing"})
		}
		member := Step{
			Host: host.Name, Settings: host.Settings.Lacks(settings), Snapshot: r.Snapshot.File,
			GivenPath: r.Snapshot.Path, OldClusterID: host.Data.ClusterID, Quota: r.quota(), Room: r.room(),
		}
		// Each member publishes its real name when it starts. These only have to differ.
		member.Peer = etcd.Member{Name: "restored-" + host.Name, PeerURLs: settings.URLs(etcdhost.PeerURLs)}
		if len(member.Peer.PeerURLs) == 0 {
			return nil, fmt.Errorf("the settings on %s have no %s: set it", host.Name, etcdhost.PeerURLs)
		}
		for _, other := range members {
			if slices.Contains(other.Peer.PeerURLs, member.Peer.PeerURLs[0]) {
				return nil, fmt.Errorf("%s and %s would both be the member at %s: correct the inventory, or their settings",
					other.Host, host.Name, member.Peer.PeerURLs[0])
			}
		}
		if survey := r.Surveys[host.Name]; survey.Snapshot != nil && r.isSnapshot(&survey.Snapshot.File) {
			member.Snapshot = survey.Snapshot.File
		} else {
			member.Snapshot.Path = survey.CopyPath
		}
		members = append(members, member)
	}
	return members, nil
}

// checkMembers refuses when the inventory's members are not the whole of one cluster.
func (r *Request) checkMembers(far progress) error {
	var first *etcdhost.Host
	for _, host := range r.Members {
		switch journal := r.Surveys[host.Name].Journal; {
		case host.IsDenied && !far.hasRestored(host):
			return fmt.Errorf("the etcd on %s runs, and may be healthy, but turns us away, so we could not see it serve "+
				"the restored data either. Mend that first: %s", host.Name, host.Fault)
		case host.Status == nil || far.hasRestored(host):
			continue
		case host.Status.MemberID != host.Data.MemberID:
			return fmt.Errorf("the etcd on %s does not keep its data in %s, as its settings say. Correct them",
				host.Name, host.Settings[etcdhost.DataDir])
		case journal != nil && !journal.Finished: // it is half of an earlier restore
		case first == nil:
			first = &host
		case first.Status.ClusterID != host.Status.ClusterID:
			return fmt.Errorf("%s and %s run the etcd of two different clusters. Stop the one that is not wanted, or "+
				"take its host out of the group", first.Name, host.Name)
		}
		if host.View == nil {
			continue
		}
		for _, member := range host.View.Members {
			isListed := func(listed etcdhost.Host) bool { return listed.Data.MemberID == member.Listed.ID }
			if member.IsUp && !slices.ContainsFunc(r.Members, isListed) {
				return fmt.Errorf("the member %s is running, and the inventory lacks it, so it would go on serving the "+
					"old data. Stop it, or put its host back", member.Listed)
			}
		}
	}
	return nil
}

func (r *Request) checkAPIServers() error {
	var strays []string
	for _, member := range r.Members {
		for _, address := range r.Surveys[member.Name].APIServers {
			isAt := func(host string) bool { return slices.Contains(r.Surveys[host].Addresses, address) }
			if !slices.ContainsFunc(r.ControlPlane, isAt) && !slices.Contains(strays, address) {
				strays = append(strays, address)
			}
		}
	}
	if len(strays) > 0 {
		return fmt.Errorf("an API server listens at %s, which is no control-plane host of the inventory, so we cannot "+
			"stop it. Stop it, or add its host", strings.Join(strays, ", "))
	}
	return nil
}
