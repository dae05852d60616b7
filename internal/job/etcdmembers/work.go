package etcdmembers

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// work is what one cluster needs, sorted by kind. [NewPlan] puts the kinds in order.
type work struct {
	*census
	plan *Plan

	checks, marks, prepares, revivals, clearings, evictions, joins, moves, removals, retirements []Step

	down    []string // hosts
	removed []string // every name of the members that leave
}

// opening returns the steps up to the last join. A member that is to be replaced runs until it has been removed.
func (w *work) opening() []Step {
	if len(w.evictions) > 0 {
		return slices.Concat(w.revivals, w.clearings, w.evictions, w.prepares, w.joins)
	}
	return slices.Concat(w.prepares, w.revivals, w.clearings, w.joins)
}

// consider decides what one host needs. This is the table in the manual.
func (w *work) consider(host etcdhost.Host) error {
	member, isMember := w.members[host.Name]
	hasOwnData := w.holdsDataOf(host, member) && host.Data.HoldsAnything
	switch {
	case host.Silent != "" && !host.IsLost && !member.IsHealthyVoter():
		return fmt.Errorf("%s cannot be read, so the state of its %s is not known: %s", host.Name, w.unit, host.Silent)
	case host.Silent != "" && !isMember:
		return fmt.Errorf("%s could not be inspected, and %s has no member at its address. Bring the host back, set "+
			"its ip, or take it out of the group. %s", host.Name, w.unit, host.Silent)
	case host.Silent != "" && member.IsHealthyVoter():
		w.plan.warnf("%s was not inspected, but its member of %s is healthy: %s", host.Name, w.unit, host.Silent)
	case host.Silent != "":
		w.reportDown(host, "its host does not answer: "+host.Silent)
	case !isMember:
		return w.add(host, etcd.Member{})
	case member.Answers && hasOwnData && !host.Data.InUse && !host.IsAt(member.PeerURLs):
		return fmt.Errorf("%s holds a copy of the data of the member %s, which runs on another machine, so it is taken "+
			"for a clone. To have it join as a new member, run `%s` there", host.Name, member, host.Settings.RenameCommand())
	case member.Answers && !hasOwnData && !member.IsLearner:
		w.plan.reportf("The member %s of %s answers, but %s does not hold its data in %q. Check %s in %s",
			member, w.unit, host.Name, host.Settings[etcdhost.DataDir], etcdhost.DataDir, host.Source)
	case member.Name == "" && !host.Data.InUse || member.IsLearner && (hasOwnData || member.Answers || member.Name == ""):
		return w.finishJoin(host, member)
	case !host.Data.HoldsAnything:
		return w.add(host, member)
	case !hasOwnData:
		w.reportDown(host, "its host holds data that is not that member's. If the member's own is lost, rename "+
			host.Settings[etcdhost.DataDir]+"/member, and run again")
	case w.needsReplacing(host, member):
		return w.replace(host, member)
	case w.move(host, member):
	case !member.IsHealthyVoter() && host.State != etcd.Stopped:
		w.down = append(w.down, host.Name)
		w.plan.reportf("The member of %s on %s runs, and is not seen to serve, so see its log: %v",
			w.unit, host.Name, member.Fault)
	case !member.IsHealthyVoter():
		w.reportDown(host, fmt.Sprintf("it has data, so it was not replaced. Start it, and see its log. To replace "+
			"it, run with -e etcd_members_replace=%s. %v", host.Name, member.Fault))
	}
	return nil
}

func (w *work) reportDown(host etcdhost.Host, why string) {
	w.down = append(w.down, host.Name)
	w.plan.reportf("The member of %s on %s is down, and %s", w.unit, host.Name, why)
}

// settingsFor returns the settings to write on a host that is to start afresh, and its peer URLs.
func (w *work) settingsFor(host etcdhost.Host, member etcd.Member) (etcdhost.Settings, []string, error) {
	if host.Wanted.Access == "" {
		return nil, nil, fmt.Errorf("the address of %s is unknown: set ip for it", host.Name)
	}
	settings := host.Readdressed()
	if host.Settings == nil {
		name := host.NewMemberName(w.unit)
		if member.Name != "" && host.Wanted.MemberName == "" {
			name = member.Name
		}
		settings = host.SettingsLike(w.through, name)
		if len(w.through.Withheld) > 0 {
			w.plan.warnf("The settings of %s on %s are made from those of %s, without %s, which may be secret",
				w.unit, host.Name, w.through.Name, list(w.through.Withheld))
		}
	}
	peerURLs := settings.URLs(etcdhost.PeerURLs)
	if len(peerURLs) == 0 || settings[etcdhost.Name] == "" || !etcdhost.IsParticular(match.HostOf(peerURLs[0])) &&
		etcdhost.IsParticular(host.Wanted.Access) {
		return nil, nil, fmt.Errorf("the settings of %s on %s need %s, and an address that others can reach in %s. "+
			"Set them, or remove the file to have it made from %s's", w.unit, host.Name, etcdhost.Name, etcdhost.PeerURLs,
			w.through.Name)
	}
	return host.Settings.Lacks(settings.With(etcdhost.Settings{etcdhost.InitialState: "existing"})), peerURLs, nil
}

// add makes a host a member, in place of a member that has lost its data if there is one.
func (w *work) add(host etcdhost.Host, lost etcd.Member) error {
	if err := w.prepare(host, lost); err != nil {
		return err
	}
	if lost.ID != 0 {
		// The host itself may have no settings yet, and so no way to reach etcd.
		clearing := w.step(Remove, w.through.Name, "remove the old member %s from %s, as %s has lost its data",
			lost, w.unit, host.Name)
		clearing.Member, clearing.WasDown = lost, true
		w.clearings = append(w.clearings, clearing)
	}
	w.join(host)
	return nil
}

func (w *work) join(host etcdhost.Host) {
	if caveat := etcd.PromotionCaveat(w.through.Status.Version); caveat != "" {
		w.plan.warnf("%s", caveat)
	}
	w.joins = append(w.joins,
		w.step(Join, host.Name, "add %s to %s as a learner, start it, and promote it", host.Name, w.unit))
}

// finishJoin goes on with a member that was added, by a run that was killed or by hand. It comes before the other
// joins, since etcd takes one learner at a time.
func (w *work) finishJoin(host etcdhost.Host, member etcd.Member) error {
	if !w.holdsDataOf(host, member) {
		if err := w.prepare(host, member); err != nil {
			return err
		}
	}
	w.joins = slices.Insert(w.joins, 0, w.step(Join, host.Name, "finish adding %s to %s", host.Name, w.unit))
	return nil
}

func (w *work) prepare(host etcdhost.Host, member etcd.Member) error {
	settings, peerURLs, err := w.settingsFor(host, member)
	if err != nil {
		return err
	}
	for _, other := range w.cluster.Members {
		if other.ID != member.ID && slices.Contains(other.PeerURLs, peerURLs[0]) {
			return fmt.Errorf("%s is to have the peer URL %s, which is that of the member %s. Give it its own address, "+
				"or move or remove that member first", host.Name, peerURLs[0], other)
		}
	}
	step := w.step(Prepare, host.Name, "write the settings of %s on %s", w.unit, host.Name)
	if err := step.checkIsOfThisCluster(host.Data, host.Settings); err != nil {
		return err
	}
	if host.Data.HoldsAnything {
		step.Label += ", and set aside its data, which is no member's"
	}
	step.Member, step.Settings = member, settings
	w.prepares = append(w.prepares, step)
	w.verify(step)
	return nil
}

func (w *work) verify(step Step) {
	step.Action, step.Label = Verify, fmt.Sprintf("check that %s can run %s", step.Host, w.unit)
	w.checks = append(w.checks, step)
}

// move reports whether the member needs a new address. A run may have been killed after any of its three parts:
// the settings, the peer URL, and the restart at which the member publishes its client URL.
func (w *work) move(host etcdhost.Host, member etcd.Member) bool {
	settings, peerURLs := host.Readdressed(), member.PeerURLs
	if host.HasLeft(member.PeerURLs) {
		peerURLs = host.AtNewAddress(member.PeerURLs)
	}
	edits := host.Settings.Lacks(settings)
	publishesOld := host.HasLeft(member.ClientURLs) && host.IsAt(settings.URLs(etcdhost.ClientURLs))
	if len(edits) == 0 && slices.Equal(peerURLs, member.PeerURLs) && !publishesOld {
		return false
	}
	step := w.step(Move, host.Name, "move the member of %s on %s to %s", w.unit, host.Name, list(peerURLs))
	step.Member, step.Settings, step.PeerURLs = member, edits, peerURLs
	w.verify(step)
	if member.IsHealthyVoter() {
		w.moves = append(w.moves, step)
	} else {
		w.revivals = append(w.revivals, step)
	}
	return true
}

func (w *work) remove(leaving leaver) {
	step := w.step(Remove, w.through.Name, "remove the member %s from %s", leaving.Member, w.unit)
	step.Member, step.WasDown = leaving.Member, !leaving.Answers
	switch {
	case !leaving.Answers || leaving.IsLearner: // a learner serves nobody, and blocks the next one
		w.clearings = append(w.clearings, step)
	case w.isSuspect(leaving.Member):
		step.IsEviction = true
		w.evictions = append(w.evictions, step)
	default:
		w.removals = append(w.removals, step)
	}
	w.removed = slices.Concat(w.removed, match.WordsFor(leaving.Member), leaving.entries)
	w.retire(Departure{Unit: w.unit, MemberID: leaving.ID, Host: leaving.host})
}

func (w *work) retire(gone Departure) {
	known := func(step Step) bool { return step.Member.ID == gone.MemberID }
	if gone.Host != "" && !slices.ContainsFunc(w.retirements, known) {
		step := w.step(Retire, gone.Host, "stop and disable %s on %s, if that host answers", w.unit, gone.Host)
		step.Member.ID = gone.MemberID
		w.retirements = append(w.retirements, step)
	}
}

// markFounders changes the members that would found an empty cluster of their own after losing their data.
func (w *work) markFounders() {
	for _, host := range w.hosts {
		joins := slices.ContainsFunc(w.joins, func(step Step) bool { return step.Host == host.Name })
		if len(w.joins) > 0 && !joins && host.Settings != nil && host.Settings[etcdhost.InitialState] != "existing" {
			step := w.step(MarkExisting, host.Name, "set %s=existing for %s on %s", etcdhost.InitialState, w.unit, host.Name)
			step.Settings = etcdhost.Settings{etcdhost.InitialState: "existing"}
			w.marks = append(w.marks, step)
		}
	}
}

// rehearse holds each step against the quorum rules, so that a run refuses before its first change and not half-way.
func (w *work) rehearse() error {
	future := &etcd.Cluster{Members: slices.Clone(w.cluster.Members)}
	drop := func(id uint64) {
		future.Members = slices.DeleteFunc(future.Members, func(member etcd.Member) bool { return member.ID == id })
	}
	if len(w.joins) > 0 && len(w.down) > 0 {
		return fmt.Errorf("%s takes no new member while one is down. Mend %s first, or take a dead host out of the "+
			"group and list it in etcd_members_remove. %s", w.unit, list(w.down), strings.Join(w.plan.Problems, ". "))
	}
	for _, step := range slices.Concat(w.revivals, w.clearings, w.evictions, w.joins, w.moves, w.removals) {
		member, _ := future.Find(step.Member.ID)
		switch step.Action {
		case Remove:
			if err := future.MayRemove(member); err != nil {
				return err
			}
			drop(member.ID)
			continue
		case Move:
			if err := future.MayRestart(member); err != nil {
				return err
			}
		default:
			member = w.members[step.Host]
		}
		if member.ID != 0 {
			drop(member.ID)
		}
		future.Members = append(future.Members, etcd.Member{ID: member.ID, Answers: true})
	}
	w.plan.count(w.unit, future.Votes())
	return nil
}
