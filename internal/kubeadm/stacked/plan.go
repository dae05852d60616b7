// Package stacked looks after a joining control plane's place in a stacked etcd.
//
// kubeadm waits two minutes on a dead member and then names none. This package finds such
// members first, and decides what may be done about the one that belongs to the joining node.
package stacked

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
)

// Member is one member of the etcd cluster.
type Member struct {
	ID         uint64   `json:"ID,string"`
	Name       string   `json:"name"` // empty until it has started once
	PeerURLs   []string `json:"peerURLs"`
	ClientURLs []string `json:"clientURLs"`
	IsLearner  bool     `json:"isLearner"`
	Answers    bool     `json:"-"`
	Local      bool     `json:"-"` // at any address of this host
}

func (m Member) String() string {
	name := m.Name
	if name == "" {
		name = "never started"
	}
	return fmt.Sprintf("%x (%s, %s)", m.ID, name, strings.Join(m.PeerURLs, " "))
}

func (m Member) isAt(address string) bool {
	return slices.ContainsFunc(m.PeerURLs, func(url string) bool { return net.ParseIP(api.Host(url)).Equal(net.ParseIP(address)) })
}

// Host is the joining host, as far as etcd is concerned.
type Host struct {
	Name, Address string
	HasData       bool // its data directory holds a member's data
	HasManifest   bool
	Running       bool // an etcd is using its data directory or its peer port
	MayRemove     bool // the user allows the removal of its stale member
	SkipsHealth   bool // the user skips kubeadm's check of the other members
}

// Plan is what must happen before kubeadm can add the host, or finish adding it.
type Plan struct {
	Remove    *Member // the host's stale member
	MoveAside bool    // its data and manifest are from an earlier membership
	Own       *Member // its member, which the join goes on with
}

// Decide makes the plan, or names the member that blocks the join.
func Decide(members []Member, host Host) (Plan, error) {
	var plan Plan
	var others []Member
	for _, member := range members {
		here := member.isAt(host.Address)
		switch {
		case here && (member.Name == "" || member.Name == host.Name && host.HasData):
			plan.Own = &member
		case member.Name == host.Name:
			plan.Remove = &member
		case here || member.Local:
			return Plan{}, fmt.Errorf("the etcd member %s has this host's address under another name: %s", member, removeByHand(member))
		default:
			others = append(others, member)
		}
	}
	if plan.Remove != nil {
		if err := mayRemove(*plan.Remove, others, host); err != nil {
			return Plan{}, err
		}
	}
	if plan.Own == nil {
		if err := blocker(others, host); err != nil {
			return Plan{}, err
		}
	}
	// A member that never started has written nothing, unless its manifest is starting it just now.
	plan.MoveAside = plan.Own == nil && (host.HasData || host.HasManifest) ||
		plan.Own != nil && plan.Own.Name == "" && host.HasData && !host.HasManifest
	if plan.MoveAside && host.Running {
		return Plan{}, errors.New("an etcd that is no member of this cluster is running on this host, and its data was left alone: stop it, and run again")
	}
	return plan, nil
}

func mayRemove(stale Member, others []Member, host Host) error {
	voters, answering := 0, 0
	for _, member := range append(others, stale) {
		if !member.IsLearner {
			voters++
			if member.Answers {
				answering++
			}
		}
	}
	switch {
	case stale.Answers:
		return fmt.Errorf("the etcd member %s has this node's name and is running, but not on this host's data: stop it, or choose another node_name", stale)
	case answering <= voters/2:
		return fmt.Errorf("the etcd member %s is stale, but only %d of %d voting members answer, so removing it is not safe: bring the others back first", stale, answering, voters)
	case !host.MayRemove:
		return fmt.Errorf("the etcd member %s is left from this node's earlier life, and blocks the join: set remove_stale_etcd_member, or %s", stale, removeByHand(stale))
	}
	return nil
}

// blocker names another host's member that kubeadm would wait on in vain. It may be starting, so a retry can pass.
func blocker(others []Member, host Host) error {
	for _, member := range others {
		if member.IsLearner {
			return retry.Transientf("another host's etcd member %s is still a learner, and etcd allows only one: finish that host's join, or %s", member, removeByHand(member))
		}
		if !member.Answers && !host.SkipsHealth {
			return retry.Transientf("another host's etcd member %s does not answer, and kubeadm adds none until all do: start it, or %s", member, removeByHand(member))
		}
	}
	return nil
}

func removeByHand(member Member) string {
	return fmt.Sprintf("run `etcdctl member remove %x` on a control-plane host", member.ID)
}
