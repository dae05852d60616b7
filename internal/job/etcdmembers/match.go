package etcdmembers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// census is one live cluster, held against the inventory's hosts.
type census struct {
	unit      string
	hosts     []etcdhost.Host
	replacing []string      // the hosts that etcd_members_replace names
	through   etcdhost.Host // a voter that stays, which serves as the model for missing settings
	id        uint64
	cluster   *etcd.Cluster
	members   map[string]etcd.Member // by host
	unlisted  []etcd.Member          // those of no host
}

func takeCensus(cluster Cluster, replacing []string) (*census, error) {
	c := &census{unit: cluster.Unit, hosts: cluster.Hosts, replacing: replacing}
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
	if !slices.ContainsFunc(c.hosts, etcdhost.Host.Votes) {
		return c.explainNoQuorum()
	}
	stays := func(host etcdhost.Host) bool { return host.Votes() && !slices.Contains(c.replacing, host.Name) }
	i := slices.IndexFunc(c.hosts, stays)
	if i < 0 {
		return fmt.Errorf("etcd_members_replace lists every host whose member of %s is seen to vote, so none is left "+
			"to give the data", c.unit)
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
		if host.Votes() && !slices.Equal(idsIn(host.View), idsIn(c.through.View)) {
			return fmt.Errorf("%s and %s list different members of %s. If someone is changing them, run again "+
				"afterwards. If not, the cluster has split: stop the part that is not wanted",
				c.through.Name, host.Name, c.unit)
		}
	}
	return nil
}

func idsIn(view *etcdhost.View) (ids []uint64) {
	for _, member := range view.Members {
		ids = append(ids, member.Listed.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// explainNoQuorum advises a restore only when every host that answered has shown that its member does not serve.
func (c *census) explainNoQuorum() error {
	var faults, unknown []string
	counted, hasData := "", false
	var alarms []etcd.Alarm
	for _, host := range c.hosts {
		fault := host.Silent + host.Fault
		hasData = hasData || host.Data.HoldsAnything || host.Silent != ""
		if host.State == etcd.NotKnown || host.State.Votes() || host.Silent != "" && !host.IsLost {
			unknown = append(unknown, host.Name)
		}
		if host.View != nil {
			alarms = append(alarms, host.View.Cluster().Alarms()...)
			votes, up := host.View.Cluster().Votes(), 0
			for _, member := range host.View.Members {
				if member.IsUp && !member.Listed.IsLearner {
					up++
				}
				if member.Listed.ID == host.Status.MemberID {
					fault = cmp.Or(member.Problem, "it serves, and we cannot ask enough of the others from there")
				}
			}
			counted = fmt.Sprintf(" %d of %d voting members answer, and a quorum is %d.", up, votes.Total, votes.Quorum())
		}
		faults = append(faults, host.Name+": "+fault)
	}
	causes := strings.Join(faults, "; ")
	if alarms != nil {
		causes += ". It also has " + etcd.NameAlarms(alarms)
	}
	advice := "Start the members that are down. If their data is lost, use keelson.kube.etcd_restore"
	switch {
	case len(unknown) > 0 || !slices.ContainsFunc(c.hosts, func(host etcdhost.Host) bool { return !host.IsLost }):
		return fmt.Errorf("the state of %s is not known, and it may be healthy. Mend what keeps us from reading or "+
			"asking it. %s", c.unit, causes)
	case !hasData:
		advice = "No host has any data, and founding a cluster is the installer's job"
	}
	return fmt.Errorf("%s has no healthy member.%s %s. %s", c.unit, counted, advice, causes)
}

// checkData refuses when the data that would be set aside may be the real cluster's.
func (c *census) checkData() error {
	byCluster := map[uint64][]string{}
	for _, host := range c.hosts {
		if !host.Data.HoldsAnything || host.Data.MemberID == 0 {
			continue
		}
		byCluster[host.Data.ClusterID] = append(byCluster[host.Data.ClusterID], host.Name)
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

// checkDisks comes first, since a disk that is not mounted gives every later judgement false facts.
func checkDisks(cluster Cluster) error {
	for _, host := range cluster.Hosts {
		if host.Unmounted != nil {
			return fmt.Errorf("on %s, %w", host.Name, host.Unmounted.Err())
		}
	}
	return nil
}

// checkTwins looks at the hosts that are to leave too, since a member would follow its data to the clone.
func (c *census) checkTwins(departing []etcdhost.Host) error {
	holders := map[uint64]etcdhost.Host{}
	for _, host := range slices.Concat(departing, c.hosts) {
		_, isListed := c.cluster.Find(host.Data.MemberID)
		if !host.Data.HoldsAnything || host.Data.ClusterID != c.id || !isListed && c.cluster.Members != nil {
			continue
		}
		if twin, taken := holders[host.Data.MemberID]; taken {
			return fmt.Errorf("%s and %s hold the data of one and the same member of %s. If they are one machine, give it "+
				"one name. If one is a clone, stop its etcd, and there run `%s`",
				twin.Name, host.Name, c.unit, host.Settings.RenameCommand())
		}
		holders[host.Data.MemberID] = host
	}
	return nil
}

// match passes over the ID in another cluster's data.
func (c *census) match() {
	var signs []match.Signs
	for _, host := range c.hosts {
		own := host.ForMatch()
		if host.Status == nil && host.Data.ClusterID != c.id {
			own.MemberID = 0
		}
		signs = append(signs, own)
	}
	c.members, c.unlisted = match.Members(signs, c.cluster.Members)
}

// holdsDataOf reports whether a host's data directory is that of a member.
func (c *census) holdsDataOf(host etcdhost.Host, member etcd.Member) bool {
	return host.Data.ClusterID == c.id && host.Data.MemberID == member.ID
}

// earlier returns data that this cluster had before a restore, which gave it a new ID.
func (c *census) earlier() (data []etcdhost.Data) {
	for _, host := range c.hosts {
		if host.Data.ClusterID == c.id {
			data = append(data, host.RestoredOver...)
		}
	}
	return data
}

// step returns a step that knows where to find the cluster, now and after any move.
func (c *census) step(action Action, host, format string, a ...any) Step {
	step := Step{Action: action, Host: host, Unit: c.unit, ClusterID: c.id, Label: fmt.Sprintf(format, a...)}
	step.Earlier = c.earlier()
	for _, member := range c.cluster.Members {
		step.Seeds = append(step.Seeds, member.ClientURLs...)
	}
	for _, host := range c.hosts {
		step.Seeds = append(step.Seeds, host.Readdressed().URLs(etcdhost.ClientURLs)...)
	}
	step.Seeds = slices.Compact(slices.Sorted(slices.Values(step.Seeds)))
	return step
}
