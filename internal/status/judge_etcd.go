package status

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/etcd"
	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs"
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

func (e Etcd) votes() (votes etcd.Votes) {
	for _, member := range e.Members {
		if !member.Listed.IsLearner {
			votes.Total++
		}
		if member.serves() {
			votes.Healthy++
		}
	}
	return votes
}

func (j *judge) isStacked() bool {
	return slices.ContainsFunc(j.answered(j.ControlPlane), func(name string) bool {
		return j.Hosts[name].ControlPlane != nil && j.Hosts[name].ControlPlane.StackedEtcd
	})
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
	rank := func(view *Etcd) []int { return []int{view.votes().Healthy, len(view.Members)} }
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
	main := j.bestView(mainEtcd)
	if main == nil {
		main = &Etcd{Name: mainEtcd, Failure: "no host that answered has a certificate for it"}
	}
	j.judgeCluster(*main)
	if events := j.bestView(eventsEtcd); events != nil {
		j.judgeCluster(*events)
	}
}

func (j *judge) etcdLog(cluster string) Mend {
	if j.isStacked() {
		return podLog(certs.Etcd)
	}
	return unitLog(cluster)
}

func (j *judge) judgeCluster(view Etcd) {
	if view.Failure != "" {
		mend := j.etcdLog(view.Name).advised("To see why, run on a member")
		if strings.Contains(view.Failure, etcd.ErrNoHTTP.Error()) && !j.isStacked() {
			variable := "cluster_status_" + strings.ReplaceAll(view.Name, "-", "_") + "_http_port"
			mend = checkAgain("Set " + variable + " to the port of that flag")
		}
		j.find(wholeCluster, EtcdDown, mend, "no member of %s could be asked (%s)", view.Name, view.Failure)
		j.summarise(view.Name, "not known")
		return
	}
	votes, hostOf := view.votes(), j.seat(view)
	if !votes.HasQuorum() {
		mend := playbook("etcd_restore").advised("Bring members back or, if they are gone for good, run")
		j.find(wholeCluster, EtcdDown, mend, "%s has no quorum, which takes %d of its %d voting members",
			view.Name, votes.Quorum(), votes.Total)
	}
	j.judgeMembership(view, hostOf)
	figures := EtcdReport{Voters: votes.Total, Healthy: votes.Healthy, MayFail: votes.Spare()}
	for _, member := range view.Members {
		name := cmp.Or(hostOf[member.Listed.ID], label(member.Listed))
		if member.serves() && member.Status.Leader == member.Listed.ID {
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
		alarms = count(len(view.Alarms), "alarm")
	}
	j.summarise(view.Name, "%d of %d voting members healthy, and %d more may fail; leader %s; %s of %s; %s",
		votes.Healthy, votes.Total, votes.Spare(), cmp.Or(figures.Leader, "none"),
		mebibytes(figures.Size), mebibytes(figures.Quota), alarms)
}

// label names a member that has no host in the inventory.
func label(member etcd.Member) string { return cmp.Or(member.Name, fmt.Sprintf("%x", member.ID)) }

// seat returns each member's host, by the member's ID.
func (j *judge) seat(view Etcd) map[uint64]string {
	var cluster etcd.Cluster
	for _, member := range view.Members {
		cluster.Members = append(cluster.Members, member.Listed)
	}
	var roster etcd.Roster
	for _, name := range j.memberHosts() {
		roster = append(roster, etcd.Seat{Host: name, Addresses: append(j.addressesOf(name), name)})
	}
	members, err := roster.Match(&cluster)
	if mismatch, is := errors.AsType[*etcd.MismatchError](err); is {
		roster = slices.DeleteFunc(roster, func(s etcd.Seat) bool { return slices.Contains(mismatch.Unjoined, s.Host) })
		cluster.Members = slices.DeleteFunc(cluster.Members, func(member etcd.Member) bool {
			return slices.ContainsFunc(mismatch.Unlisted, func(other etcd.Member) bool { return other.ID == member.ID })
		})
		members, _ = roster.Match(&cluster) // what is left fits
	}
	hostOf := map[uint64]string{}
	for name, member := range members {
		hostOf[member.ID] = name
	}
	return hostOf
}

// addressesOf returns a host's addresses, old and new. A lost host that the inventory gives none has those of its
// Node, or of the member that bears its name, which is good enough for a report. With neither it returns nothing.
func (j *judge) addressesOf(name string) []string {
	host := cmp.Or(j.Hosts[name], &Host{})
	addresses := slices.AppendSeq(slices.Clone(host.Addresses.All), maps.Values(host.SetUpFor))
	if len(addresses) > 0 {
		return addresses
	}
	addresses = slices.Clone(j.node(name).Addresses)
	if view := j.bestView(mainEtcd); view != nil {
		for _, member := range view.Members {
			if listed := member.Listed; listed.Name != "" && (listed.Name == name || listed.Name == j.nodeName(name)) {
				for _, url := range listed.PeerURLs {
					addresses = append(addresses, kube.Host(url))
				}
			}
		}
	}
	return addresses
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
		if !plainWord().MatchString(name) { // a member may be called anything, or nothing yet
			name = kube.Host(cmp.Or(member.Listed.PeerURLs...))
		}
		state, leaving := "healthy", leave(name)
		if member.Fault != "" {
			state, leaving = "unhealthy", leaveDead(name)
		}
		mend := removeMember(name)
		if j.isStacked() {
			mend = leaving
		}
		j.find(label(member.Listed), MemberLeftOver, mend.advised("Put its host back into the inventory, or run"),
			"%s has the %s member %s, which the inventory lacks", view.Name, state, member.Listed)
	}
}

func (j *judge) addMember(name string) Mend {
	if j.isStacked() {
		return join(name)
	}
	return playbook("etcd_members")
}

func (j *judge) judgeHealth(view Etcd, name string, member Member) {
	mend := j.etcdLog(view.Name)
	if !j.isStacked() && !member.IsUp {
		mend = onHost("systemctl restart " + view.Name).
			advised("If it has lost its disk, run keelson.kube.etcd_certs and then etcd_members. If not, on that host, run")
	}
	if mend = j.orLeave(name, mend); j.isLost(name) && !j.isStacked() {
		mend.Command = removeMember(name).Command
	}
	switch {
	case member.IsUp && !view.votes().HasQuorum(): // it waits for the others
	case member.Listed.IsLearner && !j.isLost(name): // started or not, a run that added it has stopped half-way
		j.find(name, MemberLearner, j.addMember(name), "its member of %s is a learner, and has no vote", view.Name)
	case member.Fault != "":
		j.find(name, MemberUnhealthy, mend, "its member of %s is not healthy (%s)", view.Name, member.Fault)
	}
}

func (j *judge) judgeSpace(view Etcd, name string, member Member) {
	if len(member.Listed.ClientURLs) == 0 {
		return
	}
	etcdctl := "etcdctl --endpoints=" + word(member.Listed.ClientURLs[0])
	const withPair = ", run with a client certificate of etcd's"
	size := mebibytes(member.Status.DBSize) + " of " + mebibytes(member.Quota)
	hasAlarm := false
	for _, alarm := range view.Alarms {
		if alarm.MemberID != member.Listed.ID {
			continue
		}
		mend := Mend{"Free space or raise the quota; then" + withPair, etcdctl + " defrag && " + etcdctl + " alarm disarm"}
		if hasAlarm = true; alarm.Kind != "NOSPACE" {
			mend = Mend{"Replace this member; then" + withPair, etcdctl + " alarm disarm"}
		}
		j.find(name, EtcdAlarm, mend, "its member of %s has the alarm %s, so the cluster takes no writes; it uses %s",
			view.Name, alarm.Kind, size)
	}
	if !hasAlarm && member.Quota > 0 && percent(member.Status.DBSize, member.Quota) >= float64(j.WarnQuotaPercent) {
		j.find(name, EtcdNearlyFull, Mend{"Raise the quota or, to free the rest" + withPair, etcdctl + " defrag"},
			"its member of %s uses %s, of which %s is data", view.Name, size, mebibytes(member.Status.DBSizeInUse))
	}
}

func percent(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

func mebibytes(bytes int64) string {
	if bytes <= 0 {
		return "an unknown size"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<20)), ".0") + " MiB"
}
