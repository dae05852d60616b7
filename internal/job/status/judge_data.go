package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/system/etcd"
)

// judgeData finds members whose data differs, and alarms. They are in the order in which their commands work.
func (j *judge) judgeData(view Etcd, hostOf map[uint64]string) {
	nameOf := func(member etcd.Member) string { return cmp.Or(hostOf[member.ID], label(member)) }
	if doubt := view.Comparison.Doubt; doubt != "" && !view.Comparison.Differs() {
		j.unchecked = append(j.unchecked,
			fmt.Sprintf("whether the members of %s hold the same data: %s", view.Name, oneLine(doubt)))
	}
	if j.isStacked() { // a host leaves through the API, which cannot write under an alarm
		j.judgeAlarms(view, hostOf)
	}
	if view.Comparison.Differs() {
		j.find(wholeCluster, EtcdDataDiffers, j.replaceSuspects(view, hostOf), "the members of %s hold different data: %s",
			view.Name, view.Comparison.Describe(nameOf))
	}
	if !j.isStacked() {
		j.judgeAlarms(view, hostOf)
	}
}

func (e Etcd) isCorrupt(member etcd.Member) bool {
	return slices.Contains(e.Alarms, etcd.Alarm{MemberID: member.ID, Kind: etcd.Corrupt})
}

// sortOut keeps the likeliest data that has a member which no alarm blames.
func (e Etcd) sortOut() (kept, suspects []etcd.Member) {
	for i, group := range e.Comparison.Without(e.isCorrupt).Groups {
		if i == 0 {
			kept = group.Members
		} else {
			suspects = append(suspects, group.Members...)
		}
	}
	return kept, append(suspects, slices.DeleteFunc(e.listed(), func(m etcd.Member) bool { return !e.isCorrupt(m) })...)
}

func (j *judge) replaceSuspects(view Etcd, hostOf map[uint64]string) Mend {
	hostsOf := func(members []etcd.Member) (names []string) {
		for _, member := range members {
			if name := hostOf[member.ID]; name != "" {
				names = append(names, name)
			} else if j.isStacked() {
				names = append(names, label(member))
			}
		}
		return names
	}
	kept, suspects := view.sortOut()
	keeping, replacing := strings.Join(hostsOf(kept), ", "), strings.Join(hostsOf(suspects), ",")
	advice := "Make sure that the data on " + keeping + " is the one to keep, and else name the other hosts. Then run"
	switch {
	case keeping == "" || j.runsInPods() && !j.isStacked():
		return checkAgain("No playbook can give these members the right data from another. Replace them by hand, or use " +
			"keelson.kube.etcd_restore")
	case j.isStacked():
		return leave(replacing).advised(advice + " this, and then kubeadm_join")
	}
	var arguments []string
	if replacing != "" {
		arguments = append(arguments, "-e", process.Quote("etcd_members_replace="+replacing))
	}
	if strays := j.leftOverWords(view, hostOf); strays != "" {
		arguments = append(arguments, "-e", process.Quote("etcd_members_remove="+strays))
	}
	return playbook("etcd_members", arguments...).advised(advice)
}

func (j *judge) judgeAlarms(view Etcd, hostOf map[uint64]string) {
	for _, alarm := range view.Alarms {
		own := slices.IndexFunc(view.Members, func(member Member) bool { return member.Listed.ID == alarm.MemberID })
		asked := own
		if own < 0 || !view.Members[own].votes() {
			asked = max(0, slices.IndexFunc(view.Members, Member.votes))
		}
		member := view.Members[asked]
		etcdctl, where := j.etcdctlFor(view, hostOf[member.Listed.ID], member)
		disarm := etcdctl + " alarm disarm"
		if own < 0 {
			j.find(wholeCluster, EtcdAlarm, Mend{"Once its cause is gone, run " + where, disarm},
				"%s has the alarm %s for %x, which is no member, so the cluster takes no writes",
				view.Name, alarm.Kind, alarm.MemberID)
			continue
		}
		name := cmp.Or(hostOf[alarm.MemberID], label(view.Members[own].Listed))
		mend := Mend{"Free space or raise the quota; then run " + where, etcdctl + " defrag && " + disarm}
		switch {
		case alarm.Kind == etcd.NoSpace:
		case j.isStacked():
			mend = Mend{"The host has to leave with kubeadm_leave and join again, and that needs writes. Just before it, " +
				"run " + where, disarm}
		case j.runsInPods() || len(j.memberHosts()) == 0:
			mend = Mend{"Replace this member; then run " + where, disarm}
		default:
			mend = j.replaceSuspects(view, hostOf)
		}
		j.find(name, EtcdAlarm, mend, "its member of %s has the alarm %s, so the cluster takes no writes; it uses %s",
			view.Name, alarm.Kind, view.Members[own].usage())
	}
}
