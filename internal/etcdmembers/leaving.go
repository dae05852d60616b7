package etcdmembers

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/etcd"
	"keelson/internal/etcdhost"
	"keelson/internal/lazy"
	"keelson/internal/match"
)

// leaver is a member that the user has asked to remove.
type leaver struct {
	etcd.Member
	host string // where its unit is; empty when we cannot tell
}

var reachable = lazy.Regexp(`^[\w:][\w.:-]*$`)

// leavers returns the members that the inventory lacks. It is an error when the user has not listed one of them.
func (c *census) leavers(request *Request, departing []etcdhost.Host, plan *Plan) ([]leaver, error) {
	var found []leaver
	var unasked []string
	for _, member := range c.unlisted {
		leaving := leaver{Member: member}
		if len(member.PeerURLs) > 0 && reachable().MatchString(match.HostOf(member.PeerURLs[0])) {
			leaving.host = match.HostOf(member.PeerURLs[0])
		}
		asked := slices.ContainsFunc(request.Remove, func(entry string) bool { return c.names(entry, member) })
		for _, host := range departing {
			if c.holdsDataOf(host, member) || host.IsAt(member.PeerURLs) {
				asked, leaving.host = true, host.Name
			}
		}
		if !asked {
			unasked = append(unasked, fmt.Sprintf("%s has the member %s, which the inventory lacks. Put its host back "+
				"in the group, or remove the member with -e etcd_members_remove=%s", c.unit, member, leaving.host))
		}
		found = append(found, leaving)
	}
	if len(unasked) > 0 {
		return nil, errors.New(strings.Join(unasked, ". "))
	}
	return found, c.checkRemovals(request.Remove, plan)
}

// names reports whether an entry of etcd_members_remove means a member. kubespray ends the events' names in "-events".
func (c *census) names(entry string, member etcd.Member) bool {
	isAddress := func(link string) bool { return link == entry || match.HostOf(link) == match.Canonical(entry) }
	return entry != "" && (entry == member.Name || entry+strings.TrimPrefix(c.unit, "etcd") == member.Name ||
		entry == strconv.FormatUint(member.ID, 16) || slices.ContainsFunc(member.PeerURLs, isAddress))
}

func (c *census) checkRemovals(entries []string, plan *Plan) error {
	for _, entry := range entries {
		if slices.ContainsFunc(c.unlisted, func(member etcd.Member) bool { return c.names(entry, member) }) {
			continue
		}
		for _, host := range c.hosts {
			if entry == host.Name || slices.Contains(host.Wanted.Names, match.Canonical(entry)) {
				return fmt.Errorf("etcd_members_remove lists %s, and %s is still in the etcd group. Take it out of the "+
					"group first, or the next run would add it again", entry, host.Name)
			}
			if c.names(entry, c.members[host.Name]) {
				plan.warnf("etcd_members_remove lists %s, which is the member on %s. It stays, as that host is in the "+
					"etcd group", entry, host.Name)
			}
		}
	}
	return nil
}
