package etcdmembers

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/etcd"
	"keelson/internal/etcdhost"
)

// census is one live cluster, held against the inventory's hosts.
type census struct {
	unit     string
	hosts    []etcdhost.Host
	through  etcdhost.Host // a healthy member, which serves as the model for missing settings
	id       uint64
	cluster  *etcd.Cluster
	members  map[string]etcd.Member // by host
	unlisted []etcd.Member          // those of no host
}

func takeCensus(unit string, hosts []etcdhost.Host) (*census, error) {
	c := &census{unit: unit, hosts: hosts, members: map[string]etcd.Member{}}
	if err := c.findCluster(); err != nil {
		return nil, err
	}
	if err := c.checkData(); err != nil {
		return nil, err
	}
	c.match()
	return c, nil
}

func (c *census) findCluster() error {
	i := slices.IndexFunc(c.hosts, etcdhost.Host.IsHealthyVoter)
	if i < 0 {
		return c.explainNoQuorum()
	}
	c.through = c.hosts[i]
	c.id, c.cluster = c.through.Status.ClusterID, c.through.View.Cluster()
	for _, host := range c.hosts {
		runsAnother := host.Status != nil && host.Status.ClusterID != c.id ||
			host.Data.InUse && host.Data.HoldsAnything && host.Data.ClusterID != c.id
		if runsAnother {
			return fmt.Errorf("%s and %s run the %s of two different clusters. Stop the one that is not wanted, "+
				"or take its host out of the group", c.through.Name, host.Name, c.unit)
		}
		if host.IsHealthyVoter() && !slices.Equal(idsIn(host.View), idsIn(c.through.View)) {
			return fmt.Errorf("%s and %s list different members of %s. If someone is changing them, run again "+
				"afterwards. If not, the cluster has split: stop the part that is not wanted",
				c.through.Name, host.Name, c.unit)
		}
	}
	return nil
}

func idsIn(view *etcdhost.View) (ids []uint64) {
	for _, member := range view.Members {
		ids = append(ids, member.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

func (c *census) explainNoQuorum() error {
	var faults []string
	counted, hasData := "", false
	for _, host := range c.hosts {
		fault := host.Silent + host.Fault
		hasData = hasData || host.Data.HoldsAnything || host.Silent != ""
		if host.View != nil {
			votes, up := host.View.Cluster().Votes(), 0
			for _, member := range host.View.Members {
				if member.Up && !member.IsLearner {
					up++
				}
				if member.ID == host.Status.MemberID {
					fault = member.Problem
				}
			}
			counted = fmt.Sprintf(" %d of %d voting members answer, and a quorum is %d.", up, votes.Total, votes.Quorum())
		}
		faults = append(faults, host.Name+": "+fault)
	}
	advice := "Start the members that are down. If their data is lost, use keelson.kube.etcd_restore"
	if !hasData {
		advice = "No host has any data, and founding a cluster is the installer's job"
	}
	return fmt.Errorf("%s has no healthy member.%s %s. %s", c.unit, counted, advice, strings.Join(faults, "; "))
}

// checkData refuses when the data that would be set aside may be the real cluster's.
func (c *census) checkData() error {
	byCluster, byMember := map[uint64][]string{}, map[uint64]string{}
	for _, host := range c.hosts {
		if !host.Data.HoldsAnything || host.Data.MemberID == 0 {
			continue
		}
		byCluster[host.Data.ClusterID] = append(byCluster[host.Data.ClusterID], host.Name)
		if _, listed := c.cluster.Find(host.Data.MemberID); listed && host.Data.ClusterID == c.id {
			if twin, taken := byMember[host.Data.MemberID]; taken {
				return fmt.Errorf("%s and %s hold the data of one and the same member of %s. If they are one machine, "+
					"give it one name. If one is a clone, stop its etcd and rename its data directory", twin, host.Name, c.unit)
			}
			byMember[host.Data.MemberID] = host.Name
		}
	}
	for id, holders := range byCluster {
		if id != c.id && len(holders) >= len(c.cluster.Members) && len(holders) > 1 {
			return fmt.Errorf("%s runs a cluster of %d, while %s hold the data of another, which may be the real %s. "+
				"Start them if it is. If not, rename their data directories",
				c.through.Name, len(c.cluster.Members), list(holders), c.unit)
		}
	}
	return nil
}

// match gives each host its member, by the surest sign first. No sign is a name or a position.
func (c *census) match() {
	c.unlisted = slices.Clone(c.cluster.Members)
	hasURLOf := func(settings etcdhost.Settings, member etcd.Member) bool {
		return slices.ContainsFunc(settings.URLs(etcdhost.PeerURLs), func(link string) bool {
			return slices.Contains(member.PeerURLs, link)
		})
	}
	for _, fits := range []func(etcdhost.Host, etcd.Member) bool{
		func(host etcdhost.Host, member etcd.Member) bool {
			return host.Status != nil && host.Status.MemberID == member.ID ||
				host.Data.ClusterID == c.id && host.Data.MemberID == member.ID
		},
		func(host etcdhost.Host, member etcd.Member) bool { return hasURLOf(host.Readdressed(), member) },
		func(host etcdhost.Host, member etcd.Member) bool { return host.IsAt(member.PeerURLs) },
		// The host has lost its data and its address at once.
		func(host etcdhost.Host, member etcd.Member) bool {
			return !member.Answers && !host.Data.HoldsAnything && hasURLOf(host.Settings, member) &&
				host.Settings[etcdhost.Name] == member.Name && strings.Contains(host.Settings[etcdhost.CertFile], host.Name)
		},
	} {
		for _, host := range c.hosts {
			i := slices.IndexFunc(c.unlisted, func(member etcd.Member) bool { return fits(host, member) })
			if _, matched := c.members[host.Name]; !matched && i >= 0 {
				c.members[host.Name] = c.unlisted[i]
				c.unlisted = slices.Delete(c.unlisted, i, i+1)
			}
		}
	}
}

// holdsDataOf reports whether a host's data directory is that of a member.
func (c *census) holdsDataOf(host etcdhost.Host, member etcd.Member) bool {
	return host.Data.ClusterID == c.id && host.Data.MemberID == member.ID
}

// step returns a step that knows where to find the cluster, now and after any move.
func (c *census) step(action Action, host, format string, a ...any) Step {
	step := Step{Action: action, Host: host, Unit: c.unit, ClusterID: c.id, Label: fmt.Sprintf(format, a...)}
	for _, member := range c.cluster.Members {
		step.Seeds = append(step.Seeds, member.ClientURLs...)
	}
	for _, host := range c.hosts {
		step.Seeds = append(step.Seeds, host.Readdressed().URLs(etcdhost.ClientURLs)...)
	}
	step.Seeds = slices.Compact(slices.Sorted(slices.Values(step.Seeds)))
	step.HTTPPort = c.through.Settings.HTTPPort()
	return step
}
