package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

// EtcdReport is one etcd cluster in figures.
type EtcdReport struct {
	Voters  int    `json:"voters"`
	Healthy int    `json:"healthy"`
	MayFail int    `json:"may_fail"`
	Leader  string `json:"leader"`
	Size    int64  `json:"size"` // in bytes, of the member that is nearest its quota
	Quota   int64  `json:"quota"`
}

// cluster returns the members for the quorum rules. It cannot make calls.
func (e Etcd) cluster() *etcd.Cluster { return &etcd.Cluster{Members: e.listed()} }

// lacksQuorum takes a member's own word for it. That we cannot ask enough members shows nothing.
func (e Etcd) lacksQuorum() bool {
	saysSo := func(member Member) bool { return member.State == etcd.NoQuorum }
	return !slices.ContainsFunc(e.Members, Member.votes) && slices.ContainsFunc(e.Members, saysSo)
}

// isStacked goes by kubeadm's configuration. With no API server to give that, an API server that uses only the
// etcd in its own host's pod shows it.
func (j *judge) isStacked() bool {
	if api := j.api(); api != nil && api.ConfigMaps.Failure == "" {
		return api.ConfigMaps.Stored.IsStacked
	}
	return slices.ContainsFunc(j.answered(j.ControlPlane), func(name string) bool {
		host := j.Hosts[name]
		return host.HasEtcdPod && (host.APIServer == nil || len(host.APIServer.EtcdServers) <= 1)
	})
}

// runsInPods is also true of an external etcd that was set up by kubeadm's manual.
func (j *judge) runsInPods() bool {
	return j.isStacked() ||
		slices.ContainsFunc(j.answered(j.Members), func(name string) bool { return j.Hosts[name].HasEtcdPod })
}

// memberHosts is empty for an etcd that the inventory says nothing of.
func (j *judge) memberHosts() []string {
	if j.isStacked() {
		return j.ControlPlane
	}
	return j.Members
}

// bestView returns the cluster as the host saw it that reached most of it, or nil when no host looked for it.
func (j *judge) bestView(cluster string) (best *Etcd) {
	rank := func(view *Etcd) []int {
		healthy := view.cluster().Votes().Healthy
		return []int{healthy, len(view.Members), len(view.Comparison.Groups), -len(view.Comparison.Doubt)}
	}
	for _, name := range j.answered(slices.Concat(j.Members, j.ControlPlane)) {
		for _, view := range j.Hosts[name].Etcd {
			if view.Name == cluster && (best == nil || slices.Compare(rank(&view), rank(best)) > 0) {
				best = &view
			}
		}
	}
	return best
}

func (j *judge) judgeEtcd() {
	main := j.bestView(survey.MainEtcd)
	if main == nil {
		main = &Etcd{Name: survey.MainEtcd, Failure: "no host that answered has a certificate for it"}
	}
	for _, name := range j.answered(j.memberHosts()) { // first, since a member is not to start before its disk is there
		j.judgeMemberHost(name, j.Hosts[name])
	}
	j.judgeCluster(*main)
	if events := j.bestView(survey.EventsEtcd); events != nil {
		j.judgeCluster(*events)
	}
}

func (j *judge) etcdLog(cluster string) Mend {
	if j.runsInPods() {
		return podLog(kubecerts.Etcd)
	}
	return unitLog(cluster)
}

func (j *judge) judgeCluster(view Etcd) {
	if view.Failure != "" {
		mend := j.etcdLog(view.Name).advised("To see why, run on a member")
		kind := EtcdDown
		if view.IsDenied {
			kind, mend = Unreadable, checkAgain("It may be healthy. Mend that cause")
		}
		j.find(wholeCluster, kind, mend, "no member of %s could be asked (%s)", view.Name, view.Failure)
		j.summarise(view.Name, "not known")
		return
	}
	votes, hostOf := view.cluster().Votes(), j.hostsOf(view)
	if view.lacksQuorum() {
		mend := playbook("etcd_snapshot").advised("Bring members back. If they are gone for good, take them out of the " +
			"inventory, and give keelson.kube.etcd_restore a snapshot. To save what survives in one, run")
		if view.Name != survey.MainEtcd {
			mend = checkAgain("Bring members back")
		}
		j.find(wholeCluster, EtcdDown, mend, "%s has no quorum, which takes %d of its %d voting members",
			view.Name, votes.Quorum(), votes.Total)
	}
	j.judgeData(view, hostOf)
	j.judgeMembership(view, hostOf)
	figures := EtcdReport{Voters: votes.Total, Healthy: votes.Healthy, MayFail: votes.Spare()}
	for _, member := range view.Members {
		name := cmp.Or(hostOf[member.Listed.ID], label(member.Listed))
		if member.votes() && member.Status.Leader == member.Listed.ID {
			figures.Leader = name
		}
		if figures.Quota == 0 || percent(member.Status.DBSize, member.Quota) > percent(figures.Size, figures.Quota) {
			figures.Size, figures.Quota = max(figures.Size, member.Status.DBSize), member.Quota
		}
		if hostOf[member.Listed.ID] != "" || len(j.memberHosts()) == 0 || j.hasUnplacedMemberHost(hostOf) {
			j.judgeHealth(view, name, member)
		}
		j.judgeSpace(view, name, member)
	}
	j.report.Etcd[view.Name] = figures
	alarms := "no alarm"
	if len(view.Alarms) > 0 {
		alarms = "under " + etcd.NameAlarms(view.Alarms)
	}
	j.summarise(view.Name, "%d of %d voting members healthy, and %d more may fail; leader %s; %s of %s; %s",
		votes.Healthy, votes.Total, votes.Spare(), cmp.Or(figures.Leader, "none"),
		mebibytes(figures.Size), mebibytes(figures.Quota), alarms)
	for _, member := range view.Members {
		if caveat := etcd.PromotionCaveat(member.Status.Version); caveat != "" && len(view.Members) > 1 {
			j.summarise("", "%s", caveat)
			break
		}
	}
}

// label names a member that has no host in the inventory.
func label(member etcd.Member) string { return cmp.Or(member.Name, fmt.Sprintf("%x", member.ID)) }

// hostsOf returns each member's host, by the member's ID.
func (j *judge) hostsOf(view Etcd) map[uint64]string {
	var hosts []match.Signs
	for _, name := range j.memberHosts() {
		signs := j.signsOf(name, view.Name)
		signs.Addresses, signs.IsStacked = j.addressesOf(name), j.isStacked() && !j.hasAnswered(name)
		hosts = append(hosts, signs)
	}
	members, _ := match.Members(hosts, view.listed())
	hostOf := map[uint64]string{}
	for name, member := range members {
		hostOf[member.ID] = name
	}
	return hostOf
}

func (e Etcd) listed() (members []etcd.Member) {
	for _, member := range e.Members {
		members = append(members, member.Member())
	}
	return members
}

// addressesOf returns a host's addresses, old and new. A lost host that the inventory gives none has those of its
// Node, or of the member that bears its name, which is good enough for a report. With neither it returns nothing.
func (j *judge) addressesOf(name string) match.Names {
	if known, isKnown := j.addresses[name]; isKnown {
		return known
	}
	signs := j.signsOf(name, survey.MainEtcd)
	if len(signs.Addresses) == 0 {
		members, _ := match.Members([]match.Signs{signs}, cmp.Or(j.bestView(survey.MainEtcd), &Etcd{}).listed())
		signs.Addresses = append(match.HostsOf(members[name].PeerURLs...), j.nodes[name].Addresses()...)
	}
	j.addresses[name] = signs.Addresses
	return signs.Addresses
}

// hasUnplacedMemberHost reports whether a member that fits no host may yet be that of a host whose address is unknown.
func (j *judge) hasUnplacedMemberHost(hostOf map[uint64]string) bool {
	seated := slices.Collect(maps.Values(hostOf))
	return slices.ContainsFunc(j.memberHosts(), func(name string) bool {
		return !slices.Contains(seated, name) && len(j.addressesOf(name)) == 0
	})
}

func (j *judge) judgeMembership(view Etcd, hostOf map[uint64]string) {
	seated := slices.Collect(maps.Values(hostOf))
	for _, name := range j.memberHosts() {
		if !slices.Contains(seated, name) && len(j.addressesOf(name)) > 0 {
			j.find(name, MemberMissing, j.addMember(name), "it is no member of %s", view.Name)
		}
	}
	if len(j.memberHosts()) == 0 || j.hasUnplacedMemberHost(hostOf) {
		return
	}
	for _, member := range view.Members {
		if hostOf[member.Listed.ID] != "" {
			continue
		}
		name := member.Listed.Name
		if process.Quote(name) != name || strings.Contains(name, ",") { // it may be called anything, or nothing yet
			name = kube.Host(cmp.Or(member.Listed.PeerURLs...))
		}
		state, leaving := "healthy", leave(name)
		if !member.votes() && member.State != etcd.Learner {
			state, leaving = "unhealthy", leaveDead(name)
		}
		mend := removeMember(j.leftOverWords(view, hostOf))
		if j.isStacked() {
			mend = leaving
		} else if j.runsInPods() {
			mend = Mend{Command: fmt.Sprintf("etcdctl member remove %x", member.Listed.ID)}
		}
		j.find(label(member.Listed), MemberLeftOver, mend.advised("Put its host back into the inventory, or run"),
			"%s has the %s member %s, which the inventory lacks", view.Name, state, member.Listed)
	}
}

// leftOverWords names every member of no host at once, since etcd_members refuses to remove only some of them.
func (j *judge) leftOverWords(view Etcd, hostOf map[uint64]string) string {
	var words []string
	for _, member := range view.listed() {
		if hostOf[member.ID] == "" {
			words = append(words, match.SoleWordFor(member, view.listed()))
		}
	}
	return strings.Join(words, ",")
}

// dropMemberOf is for a lost host of an external etcd. The command names its member by what outlasts the inventory.
func (j *judge) dropMemberOf(name string) Mend {
	const advice = "Bring it back or, if it is gone for good, take it out of the group etcd"
	view := *cmp.Or(j.bestView(survey.MainEtcd), &Etcd{})
	for id, host := range j.hostsOf(view) {
		if host == name && j.runsInPods() {
			return Mend{advice + ", and run", fmt.Sprintf("etcdctl member remove %x", id)}
		} else if host == name {
			member, _ := view.cluster().Find(id)
			return removeMember(match.SoleWordFor(member, view.listed())).advised(advice + ", and run")
		}
	}
	return checkAgain(advice)
}

func (j *judge) addMember(name string) Mend {
	if j.isStacked() {
		return join(name)
	} else if j.runsInPods() {
		return checkAgain("No playbook changes an external etcd in static pods. Add it as kubeadm's manual says")
	}
	return playbook("etcd_members")
}

// stateOf adds what a member's own host knows: whether any etcd uses its data.
func (j *judge) stateOf(cluster, name string, member Member) etcd.State {
	if member.State != etcd.NotKnown || member.IsUp || !j.hasAnswered(name) {
		return member.State
	}
	if host := j.Hosts[name]; host.Members[cluster].Data.InUse || host.Problem() != "" {
		return etcd.NotKnown
	}
	return etcd.Stopped
}

func (j *judge) judgeHealth(view Etcd, name string, member Member) {
	state, mend := j.stateOf(view.Name, name, member), j.etcdLog(view.Name)
	if state == etcd.Stopped && !j.runsInPods() {
		mend = onHost("systemctl restart " + view.Name).
			advised("If it has lost its disk, run keelson.kube.etcd_certs and then etcd_members. If not, on that host, run")
	}
	if j.isLost(name) && !member.IsUp {
		if mend = j.orLeave(name, mend); !j.isStacked() {
			mend = j.dropMemberOf(name)
		}
	}
	switch {
	case state == etcd.NoQuorum && view.lacksQuorum(): // it waits for the others
	case member.Listed.IsLearner && !j.isLost(name): // started or not, a run that added it has stopped half-way
		j.find(name, MemberLearner, j.addMember(name), "its member of %s is a learner, and has no vote", view.Name)
	case state == etcd.NotKnown && (member.IsUp || !j.isLost(name)):
		j.find(name, Unreadable, mend, "the state of its member of %s is not known (%s)", view.Name, member.Problem)
	case !member.votes() && state != etcd.Learner:
		j.find(name, MemberUnhealthy, mend, "its member of %s is not healthy (%s)", view.Name, member.Problem)
	}
}
