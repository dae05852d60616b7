// Package stacked looks after a joining control plane's place in a stacked etcd.
//
// kubeadm waits two minutes on a dead member and then names none. This package finds such
// members first, and decides what may be done about the one that belongs to the joining node.
package stacked

import (
	"errors"
	"fmt"
	"slices"

	"keelson/internal/base/retry"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

// Joiner is the joining host, as far as etcd is concerned.
type Joiner struct {
	Name, Address string
	HasData       bool // its data directory holds a member's data
	HasManifest   bool
	Running       bool // an etcd is using its data directory or its peer port
	MayRemove     bool // the user allows the removal of its stale member
	SkipsHealth   bool // the user skips kubeadm's check of the other members
}

// Plan is what must happen before kubeadm can add the host, or finish adding it.
type Plan struct {
	Remove    *etcd.Member // the host's stale member
	MoveAside bool         // its data and manifest are from an earlier membership
	Own       *etcd.Member // its member, which the join goes on with
}

// Decide makes the plan, or names the member that blocks the join.
func Decide(cluster *etcd.Cluster, host Joiner) (Plan, error) {
	var plan Plan
	var others []etcd.Member
	for _, member := range cluster.Members {
		here := match.IsAt(member, match.Names{host.Address})
		switch {
		case here && (member.Name == "" || member.Name == host.Name && host.HasData):
			plan.Own = &member
		case member.Name == host.Name:
			plan.Remove = &member
		case here || slices.ContainsFunc(member.PeerURLs, kube.IsLocal):
			return Plan{}, fmt.Errorf("the etcd member %s has this host's address under another name: %s",
				member, removeByHand(member))
		default:
			others = append(others, member)
		}
	}
	if stale := plan.Remove; stale != nil {
		if err := checkRemovable(cluster, *stale); err != nil {
			return Plan{}, err
		}
		if !host.MayRemove {
			return Plan{}, fmt.Errorf("the etcd member %s is left from this node's earlier life, and blocks the join: "+
				"set remove_stale_etcd_member, or %s", stale, removeByHand(*stale))
		}
	}
	if plan.Own == nil {
		if err := checkOthers(others, host); err != nil {
			return Plan{}, err
		}
		plan.MoveAside = host.HasData || host.HasManifest
	} else {
		// A member that never started has written nothing, unless its manifest is starting it just now.
		plan.MoveAside = plan.Own.Name == "" && host.HasData && !host.HasManifest
	}
	if plan.MoveAside && host.Running {
		return Plan{}, errors.New("an etcd that is no member of this cluster is running on this host, " +
			"and its data was left alone: stop it, and run again")
	}
	return plan, nil
}

// checkRemovable returns nil when a member is known to be dead, and the quorum survives its removal.
func checkRemovable(cluster *etcd.Cluster, member etcd.Member) error {
	if etcd.Refused(member.Fault) {
		return fmt.Errorf("the etcd member %s has this node's name, and its state is not known: %w", member, member.Fault)
	} else if member.Answers {
		return fmt.Errorf("the etcd member %s has this node's name and is running, but not on this host's data: "+
			"stop it, or choose another node_name", member)
	}
	if err := cluster.MayRemove(member); err != nil {
		return fmt.Errorf("%w: bring the others back first", err)
	}
	return nil
}

// checkOthers names another host's member that kubeadm would wait on in vain. It may be starting, so a retry can pass.
func checkOthers(others []etcd.Member, host Joiner) error {
	for _, member := range others {
		switch {
		case member.IsLearner:
			return retry.Transientf("another host's etcd member %s is still a learner, and etcd allows only one: "+
				"finish that host's join, or %s", member, removeByHand(member))
		case member.Answers || host.SkipsHealth:
		default:
			return retry.Transientf("another host's etcd member %s does not answer, and kubeadm adds none until all do: "+
				"start it, or %s", member, removeByHand(member))
		}
	}
	return nil
}

func removeByHand(member etcd.Member) string {
	return fmt.Sprintf("run `etcdctl member remove %x` on a control-plane host", member.ID)
}
