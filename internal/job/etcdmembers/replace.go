package etcdmembers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/nearest"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// checkReplacements wants hosts of the group, and one that stays to give the data.
func checkReplacements(names []string, hosts []etcdhost.Host) error {
	var known []string
	for _, host := range hosts {
		known = append(known, host.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("etcd_members_replace lists %s, which is no host of the etcd group: %s",
				name, nearest.Offer(name, known))
		}
	}
	if !slices.ContainsFunc(known, func(name string) bool { return !slices.Contains(names, name) }) {
		return errors.New("etcd_members_replace lists every host, and a new member gets its data from one that stays. " +
			"To give them all other data, use keelson.kube.etcd_restore")
	}
	return nil
}

// hostOf names a member by its host, if it has one.
func (c *census) hostOf(member etcd.Member) string {
	for host, own := range c.members {
		if own.ID == member.ID {
			return host
		}
	}
	return member.String()
}

// isSuspect reports whether a member is not known to serve the data of the member that the run works through.
func (c *census) isSuspect(member etcd.Member) bool {
	comparison := c.through.View.Comparison
	has := func(id uint64) func(etcd.Group) bool {
		return func(group etcd.Group) bool {
			return slices.ContainsFunc(group.Members, func(m etcd.Member) bool { return m.ID == id })
		}
	}
	own := slices.IndexFunc(comparison.Groups, has(member.ID))
	return c.isCorrupt(member) ||
		own >= 0 && own != slices.IndexFunc(comparison.Groups, has(c.through.Status.MemberID))
}

func (c *census) isCorrupt(member etcd.Member) bool {
	return slices.Contains(c.cluster.Alarms(), etcd.Alarm{MemberID: member.ID, Kind: etcd.Corrupt})
}

// needsReplacing spares a named member that is sound, so that the same command changes nothing the second time.
func (w *work) needsReplacing(host etcdhost.Host, member etcd.Member) bool {
	if !slices.Contains(w.replacing, host.Name) {
		return false
	}
	if w.isSuspect(member) || !member.IsHealthyVoter() || w.through.View.Comparison.Doubt != "" {
		return true
	}
	w.plan.Members = append(w.plan.Members, fmt.Sprintf("%s: the member on %s serves the same data as that on %s, so it "+
		"is not replaced.", w.unit, host.Name, w.through.Name))
	return false
}

// replace takes a member out before anything is added, so that no new member can get its data.
func (w *work) replace(host etcdhost.Host, member etcd.Member) error {
	eviction := w.step(Remove, w.through.Name, "remove the member %s from %s, to replace it", member, w.unit)
	eviction.Member, eviction.IsEviction = member, true
	w.evictions = append(w.evictions, eviction)
	if err := w.prepare(host, member); err != nil {
		return err
	}
	w.join(host)
	return nil
}

// checkWhatStays refuses every change, unless the run takes out all the members whose data is in doubt.
func (w *work) checkWhatStays() error {
	isGone := func(member etcd.Member) bool {
		return slices.ContainsFunc(slices.Concat(w.evictions, w.clearings), func(step Step) bool {
			return step.Member.ID == member.ID
		})
	}
	comparison := w.through.View.Comparison
	if comparison.Without(isGone).Differs() {
		var ways []string
		for _, kept := range comparison.Groups {
			var keeping, others []string
			for _, host := range slices.Sorted(maps.Keys(w.members)) {
				isOwn := func(member etcd.Member) bool { return member.ID == w.members[host].ID }
				if slices.ContainsFunc(kept.Members, isOwn) {
					keeping = append(keeping, host)
				} else if w.members[host].IsHealthyVoter() {
					others = append(others, host)
				}
			}
			if keeping != nil && others != nil {
				ways = append(ways, fmt.Sprintf("To keep that of %s, run with -e etcd_members_replace=%s. ",
					list(keeping), strings.Join(others, ",")))
			}
		}
		return fmt.Errorf("the members of %s hold different data: %s. %sTo keep none, use keelson.kube.etcd_restore",
			w.unit, comparison.Describe(w.hostOf), strings.Join(ways, ""))
	}
	if comparison.Differs() {
		w.plan.warnf("The members of %s held different data. Restart the API servers after this run, since their caches "+
			"may hold what is being dropped", w.unit)
	} else if comparison.Doubt != "" {
		w.plan.Members = append(w.plan.Members,
			fmt.Sprintf("%s: whether its members hold the same data is not known: %s.", w.unit, comparison.Doubt))
	}
	var corrupt []string
	var lasting []etcd.Alarm
	for _, alarm := range w.cluster.Alarms() {
		member, isListed := w.cluster.Find(alarm.MemberID)
		switch {
		case alarm.Kind == etcd.Corrupt && !isListed && len(w.evictions) > 0 && comparison.Doubt == "": // they clear it
		case alarm.Kind != etcd.Corrupt || !isListed:
			lasting = append(lasting, alarm)
		case !isGone(member):
			corrupt = append(corrupt, w.hostOf(member))
		}
	}
	if corrupt != nil {
		return fmt.Errorf("%s has the alarm %s for the member on %s. To give it the others' data, run with "+
			"-e etcd_members_replace=%s", w.unit, etcd.Corrupt, list(corrupt), strings.Join(corrupt, ","))
	}
	if lasting != nil {
		w.plan.reportf("%s takes no writes under %s: keelson.kube.cluster_status says how to clear it",
			w.unit, etcd.NameAlarms(lasting))
	}
	return nil
}
