package etcd

import (
	"context"
	"slices"

	"keelson/internal/base/retry"
)

// Members returns the member list. It needs a quorum, so a member that is cut off cannot give an old one.
// etcd 3.4 gives its list all the same, so count the [Votes] before you trust it.
func (c Client) Members(ctx context.Context) ([]Member, error) {
	return c.members(ctx, true)
}

// LastKnownMembers returns the list as this member has it, which may be old.
func (c Client) LastKnownMembers(ctx context.Context) ([]Member, error) {
	return c.members(ctx, false)
}

func (c Client) members(ctx context.Context, linearizable bool) ([]Member, error) {
	request := struct {
		Linearizable bool `proto:"1"`
	}{linearizable}
	var answer struct {
		Members []Member `proto:"2"`
	}
	err := c.call(ctx, "Cluster/MemberList", request, &answer)
	return answer.Members, err
}

// AddLearner lists a member that has no vote. etcd refuses for a few seconds after any member has connected.
func (c Client) AddLearner(ctx context.Context, peerURLs []string) error {
	return c.call(ctx, "Cluster/MemberAdd", struct {
		PeerURLs  []string `proto:"1"`
		IsLearner bool     `proto:"2"`
	}{peerURLs, true})
}

// memberRequest is that of every call about one member. Only an update has URLs.
type memberRequest struct {
	ID       uint64   `proto:"1"`
	PeerURLs []string `proto:"2"`
}

// UpdateMember tells the cluster where a member is now.
func (c Client) UpdateMember(ctx context.Context, id uint64, peerURLs []string) error {
	return c.call(ctx, "Cluster/MemberUpdate", memberRequest{id, peerURLs})
}

// RemoveMember removes a member. etcd refuses for a few seconds after any member has connected.
func (c Client) RemoveMember(ctx context.Context, id uint64) error {
	return c.call(ctx, "Cluster/MemberRemove", memberRequest{ID: id})
}

// PromoteMember makes a learner a voter. etcd refuses until the learner has caught up.
func (c Client) PromoteMember(ctx context.Context, id uint64) error {
	return c.call(ctx, "Cluster/MemberPromote", memberRequest{ID: id})
}

// MoveLeader has this member, which must be the leader, hand over to another.
func (c Client) MoveLeader(ctx context.Context, to uint64) error {
	return c.call(ctx, "Maintenance/MoveLeader", memberRequest{ID: to})
}

// Find returns the member that has an ID.
func (c *Cluster) Find(id uint64) (Member, bool) {
	i := slices.IndexFunc(c.Members, func(member Member) bool { return member.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return c.Members[i], true
}

// Remove removes a member, alive or dead, if the quorum allows. A leader hands over first, so no election is needed.
// A member that is gone already is no error. After an error that is [retry.Transient], survey and call it again.
func (c *Cluster) Remove(ctx context.Context, member Member) error {
	member, listed := c.Find(member.ID)
	if !listed {
		return nil
	}
	if err := c.MayRemove(member); err != nil {
		return err
	}
	// The rule has shown that another healthy voter exists. It takes the call, since a removed member never answers.
	heir := c.Members[slices.IndexFunc(c.Members, func(m Member) bool { return m.ID != member.ID && m.IsHealthyVoter() })]
	through := c.Through.access.At(heir.AnswersAt)
	status, err := through.Status(ctx)
	if err == nil && status.Leader == member.ID && member.Answers {
		err = c.Through.access.At(member.AnswersAt).MoveLeader(ctx, heir.ID)
	}
	if err == nil {
		err = through.RemoveMember(ctx, member.ID)
	}
	if err != nil {
		return retry.Transientf("cannot remove the etcd member %s: %w", member, err)
	}
	return nil
}
