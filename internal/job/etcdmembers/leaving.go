package etcdmembers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/base/nearest"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// leaver is a member that the user has asked to remove.
type leaver struct {
	etcd.Member
	host    string   // where its unit is; empty when we cannot tell
	entries []string // those of etcd_members_remove that mean it
}

// leavers returns the members that the inventory lacks. It is an error when the user has not listed one of them.
func (c *census) leavers(request *Request, departing []etcdhost.Host, plan *Plan) ([]leaver, error) {
	var found []leaver
	var unasked, words []string
	meant := map[string]etcd.Member{} // by entry
	for _, member := range c.unlisted {
		leaving := leaver{Member: member, host: match.PeerAddress(member)}
		for _, entry := range request.Remove {
			isItsHost := slices.ContainsFunc(departing, func(host etcdhost.Host) bool {
				return host.Name == entry && (c.holdsDataOf(host, member) || host.IsAt(member.PeerURLs))
			})
			if isItsHost {
				leaving.host = entry
			} else if !c.names(entry, member) {
				continue
			}
			if other, isTaken := meant[entry]; isTaken && other.ID != member.ID {
				return nil, fmt.Errorf("etcd_members_remove lists %s, which is ambiguous: it may mean the member %s of %s, "+
					"or %s. Give the ID of each that is to go", entry, other, c.unit, member)
			}
			meant[entry], leaving.entries = member, append(leaving.entries, entry)
		}
		if leaving.entries == nil {
			unasked = append(unasked, member.String())
		}
		found, words = append(found, leaving), append(words, match.SoleWordFor(member, c.cluster.Members))
	}
	if unasked != nil {
		return nil, fmt.Errorf("%s has members that the inventory lacks: %s. Put their hosts back in the group, or remove "+
			"them with -e etcd_members_remove=%s", c.unit, list(unasked), strings.Join(words, ","))
	}
	return found, c.checkRemovals(request, meant, plan)
}

// names reports whether an entry of etcd_members_remove means a member. kubespray ends the events' names in "-events".
func (c *census) names(entry string, member etcd.Member) bool {
	isAddress := func(link string) bool { return link == entry || match.HostOf(link) == match.Canonical(entry) }
	return entry != "" && (entry == member.Name || entry+strings.TrimPrefix(c.unit, "etcd") == member.Name ||
		entry == strconv.FormatUint(member.ID, 16) || slices.ContainsFunc(member.PeerURLs, isAddress))
}

// checkRemovals looks at the entries that mean a host or a member which stays.
func (c *census) checkRemovals(request *Request, meant map[string]etcd.Member, plan *Plan) error {
	for _, entry := range request.Remove {
		if _, isMeant := meant[entry]; isMeant {
			continue
		}
		for _, host := range c.hosts {
			isItsMember := c.names(entry, c.members[host.Name])
			if entry == host.Name || slices.Contains(host.Wanted.Names, match.Canonical(entry)) ||
				isItsMember && !slices.Contains(request.Removed, entry) {
				return fmt.Errorf("etcd_members_remove lists %s, and %s is still in the etcd group. Take it out of the "+
					"group first, or the next run would add it again", entry, host.Name)
			}
			if isItsMember {
				plan.warnf("etcd_members_remove lists %s, which is the member on %s. It stays, as that host is in the "+
					"etcd group", entry, host.Name)
			}
		}
	}
	return nil
}

// checkRemovalsAreKnown passes an entry that means a member of either cluster, now or before it was removed.
func checkRemovalsAreKnown(request *Request, works []*work) error {
	known := slices.Clone(request.Removed)
	var offered []string
	for i, w := range works {
		known = append(known, w.removed...)
		for _, host := range request.Clusters[i].Departing {
			if host.Data.HoldsAnything && host.Data.ClusterID == w.id { // a removed member's data stays
				known = append(known, host.Name)
			}
		}
		for _, host := range w.hosts {
			offered = append(offered, host.Name)
		}
		for _, member := range w.cluster.Members {
			offered = append(offered, match.WordsFor(member)...)
		}
	}
	for _, entry := range request.Remove {
		if entry != "" && !slices.Contains(known, entry) && !slices.Contains(known, match.Canonical(entry)) {
			return fmt.Errorf("etcd_members_remove lists %s, which is no member, and none that this playbook is known to "+
				"have removed. Correct it, or leave it out: %s", entry, nearest.Offer(entry, offered))
		}
	}
	return nil
}
