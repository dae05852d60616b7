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

	"keelson/internal/etcdhost"
	"keelson/internal/etcdsnapshot"
)

// Action is what a step does.
type Action string

// The actions, in the order in which a plan has them.
const (
	Verify         Action = "verify" // changes nothing, so it runs under --check too
	SaveSurvivor   Action = "save survivor"
	Stage          Action = "stage"
	ParkPods       Action = "park pods"
	Stop           Action = "stop"
	Swap           Action = "swap"
	Start          Action = "start"
	AwaitMember    Action = "await member"
	UnparkPods     Action = "unpark pods"
	AwaitAPIServer Action = "await apiserver"
	Finish         Action = "finish"
)

// Changes is false for the actions that only look, or that only keep the journal.
func (a Action) Changes() bool {
	return !slices.Contains([]Action{Verify, AwaitMember, AwaitAPIServer, Finish}, a)
}

// Step is one action on one host.
type Step struct {
	Action Action
	Host   string
	Label  string

	Intent   Intent
	Peer     etcdhost.Peer     // this member, as the initial cluster has it
	Settings etcdhost.Settings // those to write
	Snapshot etcdsnapshot.File // on this host
}

// Request is the inventory, and what its hosts hold.
type Request struct {
	Members      []etcdhost.Host
	ControlPlane []string
	Surveys      map[string]Survey // by host
	Snapshot     etcdsnapshot.File

	SaveSurvivor bool
	Again        bool   // restore even what has been restored
	FreshToken   string // for a restore that is not resumed
}

// Plan is what to do. The snapshot is carried to the members that lack it between Saving and Restoring.
type Plan struct {
	Checks, Saving, Restoring, Last []Step

	Lacking []string // the members that need a copy
	Loss    string   // what the restore undoes
	IsDone  bool     // the cluster runs on this snapshot already
}

// revisionBump is what etcd's manual advises for Kubernetes: more than a week of 1,500 writes a second.
const revisionBump = 1_000_000_000

// NewPlan returns the steps, or the reason to take none.
func NewPlan(r *Request) (*Plan, error) {
	members, err := r.members()
	if err != nil {
		return nil, err
	}
	intent, plan := r.intent(members)
	if plan.IsDone {
		return plan, nil
	}
	if err := errors.Join(r.checkMembers(intent), r.checkAPIServers()); err != nil {
		return nil, err
	}
	var pods []Step
	for _, host := range r.ControlPlane {
		if r.Surveys[host].HasPods {
			pods = append(pods, Step{Host: host})
		}
	}
	old := slices.DeleteFunc(slices.Clone(members), func(member Step) bool { return r.hasRestored(member.Host, intent) })
	each := func(on []Step, action Action, format string) (steps []Step) {
		for _, step := range on {
			step.Action, step.Intent, step.Label = action, intent, fmt.Sprintf(format, step.Host)
			steps = append(steps, step)
		}
		return steps
	}
	plan.Checks = each(old, Verify, "check that %s can restore and run etcd")
	if survivor, found := r.survivor(); found && r.SaveSurvivor && len(old) == len(members) {
		plan.Saving = each([]Step{{Host: survivor.Name}}, SaveSurvivor, "take a snapshot of what survives on %s")
	}
	for _, member := range old {
		if survey := r.Surveys[member.Host]; !r.isSnapshot(survey.Snapshot) && !r.isSnapshot(survey.Copy) {
			plan.Lacking = append(plan.Lacking, member.Host)
		}
	}
	if len(old) > 0 {
		plan.Restoring = slices.Concat(
			each(old, Stage, "restore the snapshot beside the old data on %s"),
			each(pods, ParkPods, "stop the API server, the controller manager and the scheduler on %s"),
			each(old, Stop, "stop etcd on %s"),
			each(old, Swap, "put the restored data in place on %s"))
	}
	plan.Restoring = slices.Concat(plan.Restoring,
		each(members, Start, "start etcd on %s"),
		each(members, AwaitMember, "wait for etcd on %s"),
		each(pods, UnparkPods, "start the API server, the controller manager and the scheduler on %s"),
		each(pods, AwaitAPIServer, "wait for the API server on %s"))
	plan.Last = each(members, Finish, "note on %s that the restore is finished")
	return plan, nil
}

func (r *Request) isSnapshot(file *etcdsnapshot.File) bool {
	return file != nil && file.Checksum == r.Snapshot.Checksum
}

func (r *Request) hasRestored(host string, intent Intent) bool {
	i := slices.IndexFunc(r.Members, func(member etcdhost.Host) bool { return member.Name == host })
	return r.Surveys[host].Journal.isInPlace(intent, r.Members[i].Data)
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
		member := Step{Host: host.Name, Settings: host.Settings.Lacks(settings), Snapshot: r.Snapshot}
		// Each member publishes its real name when it starts. These only have to differ.
		member.Peer = etcdhost.Peer{Name: "restored-" + host.Name, URLs: settings.URLs(etcdhost.PeerURLs)}
		if len(member.Peer.URLs) == 0 {
			return nil, fmt.Errorf("the settings on %s have no %s: set it", host.Name, etcdhost.PeerURLs)
		}
		if survey := r.Surveys[host.Name]; r.isSnapshot(survey.Snapshot) {
			member.Snapshot = *survey.Snapshot
		} else {
			member.Snapshot.Path = survey.CopyPath
		}
		members = append(members, member)
	}
	return members, nil
}

// intent resumes a restore of this snapshot to these members, and else begins one.
func (r *Request) intent(members []Step) (Intent, *Plan) {
	var peers []etcdhost.Peer
	for _, member := range members {
		peers = append(peers, member.Peer)
	}
	intent := Intent{Checksum: r.Snapshot.Checksum, InitialCluster: etcdhost.InitialClusterOf(peers), Token: r.FreshToken}
	plan := &Plan{IsDone: !r.Again, Loss: "every change that was made after the snapshot " + r.Snapshot.Describe()}
	for _, host := range r.Members {
		journal := r.Surveys[host.Name].Journal
		isSame := journal != nil && journal.Checksum == intent.Checksum && journal.InitialCluster == intent.InitialCluster
		if isSame && !journal.Finished {
			plan.IsDone = false
			return journal.Intent, plan
		}
		plan.IsDone = plan.IsDone && isSame && journal.ClusterID == host.Data.ClusterID && host.IsHealthyVoter()
		if journal != nil {
			intent.Bump = max(intent.Bump, journal.Bump)
		}
	}
	// The revision must pass every one that a client has seen, also after an earlier restore.
	if survivor, found := r.survivor(); found {
		intent.Bump = max(intent.Bump, survivor.Status.Revision)
		plan.Loss += fmt.Sprintf(". The cluster is now at revision %d", survivor.Status.Revision)
	}
	intent.Bump += revisionBump
	return intent, plan
}

// survivor returns the running member that is furthest ahead.
func (r *Request) survivor() (best etcdhost.Host, found bool) {
	for _, host := range r.Members {
		if host.View != nil && (!found || host.Status.RaftIndex > best.Status.RaftIndex) {
			best, found = host, true
		}
	}
	return best, found
}

// checkMembers refuses when the inventory's members are not the whole of one cluster.
func (r *Request) checkMembers(intent Intent) error {
	var first *etcdhost.Host
	for _, host := range r.Members {
		switch journal := r.Surveys[host.Name].Journal; {
		case host.IsDenied && r.SaveSurvivor && !r.hasRestored(host.Name, intent):
			return fmt.Errorf("the etcd on %s runs, and may be healthy, but turns us away, so what it holds cannot be "+
				"saved first. Mend that, or go without by etcd_restore_save_survivor=false: %s", host.Name, host.Fault)
		case host.Status == nil || r.hasRestored(host.Name, intent):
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
