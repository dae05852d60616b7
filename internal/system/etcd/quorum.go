package etcd

import "fmt"

// Votes counts a cluster's voting members. Learners have no vote.
type Votes struct{ Healthy, Total int }

// Quorum is how many voters must be healthy for the cluster to serve.
func (v Votes) Quorum() int { return v.Total/2 + 1 }

// HasQuorum reports whether the cluster serves.
func (v Votes) HasQuorum() bool { return v.Healthy >= v.Quorum() }

// Spare is how many more voters may fail before the cluster stops serving.
func (v Votes) Spare() int { return max(0, v.Healthy-v.Quorum()) }

// Votes counts the voters as they were found.
func (c *Cluster) Votes() Votes {
	var votes Votes
	for _, member := range c.Members {
		if member.IsLearner {
			continue
		}
		votes.Total++
		if member.IsHealthyVoter() {
			votes.Healthy++
		}
	}
	return votes
}

// IsHealthyVoter reports whether the member counts towards the quorum, as it does under an alarm too.
func (m Member) IsHealthyVoter() bool { return !m.IsLearner && m.Answers && m.Fault == nil }

// MayRestart returns nil when the member can be down for a moment without costing the quorum.
// One or two members cannot restart without an outage, so there it asks only that all are healthy.
func (c *Cluster) MayRestart(member Member) error {
	before := c.Votes()
	if !member.IsHealthyVoter() || before.Healthy == before.Total {
		return nil
	}
	during := Votes{Healthy: before.Healthy - 1, Total: before.Total}
	if during.HasQuorum() {
		return nil
	}
	return fmt.Errorf("restarting the etcd member %s would leave %d of %d voting members healthy, and a quorum is %d",
		member, during.Healthy, during.Total, during.Quorum())
}

// MayRemove returns nil when there is a quorum now, to agree to the removal, and there will be one after it.
func (c *Cluster) MayRemove(member Member) error {
	before := c.Votes()
	if !before.HasQuorum() {
		return fmt.Errorf("only %d of %d voting members are healthy, so removing the etcd member %s is not safe",
			before.Healthy, before.Total, member)
	}
	after := before
	if !member.IsLearner {
		after.Total--
	}
	if member.IsHealthyVoter() {
		after.Healthy--
	}
	if after.HasQuorum() {
		return nil
	}
	return fmt.Errorf("removing the etcd member %s would leave %d of %d voting members healthy, and a quorum is %d",
		member, after.Healthy, after.Total, after.Quorum())
}
