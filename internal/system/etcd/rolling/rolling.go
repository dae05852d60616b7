// Package rolling guards the restart of an etcd's members, one after another.
package rolling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/system/etcd"
)

// electionTime lets an election end that the last restart set off. kubespray's election timeout is 5 seconds.
const electionTime = 6 * time.Second

// Guard asks the live cluster before and after each restart.
type Guard struct {
	Access etcd.Access
	Roster Roster
	Clock  clock.Clock
}

// Faults says why each host's member that does not serve does not.
type Faults map[string]error

func (f Faults) String() string {
	var lines []string
	for _, host := range slices.Sorted(maps.Keys(f)) {
		lines = append(lines, fmt.Sprintf("%s: %v", host, f[host]))
	}
	return strings.Join(lines, "; ")
}

// review is the live cluster, held against the roster. With no quorum there is no list, and only faults.
type review struct {
	cluster *etcd.Cluster
	members map[string]etcd.Member
	faults  Faults
}

// Faults asks etcd which members do not serve. What ails the whole cluster, an alarm or data that differs, is told
// of the first host that has no fault of its own. It is an error when etcd's members are not the roster's.
func (g Guard) Faults(ctx context.Context) (Faults, error) {
	found, err := g.review(ctx)
	if err != nil || found.cluster == nil {
		return found.faults, err
	}
	ailment := cmp.Or(found.cluster.CheckTakesWrites(), found.cluster.CompareData(ctx).Err())
	i := slices.IndexFunc(g.Roster, func(listed Member) bool { return found.faults[listed.Name] == nil })
	if ailment != nil && i >= 0 {
		found.faults[g.Roster[i].Name] = ailment
	}
	return found.faults, nil
}

func (g Guard) review(ctx context.Context) (found review, err error) {
	_ = clock.Await(ctx, g.Clock, electionTime, func() error {
		if found, err = g.reviewOnce(ctx); err == nil && len(found.faults) > 0 {
			return errors.New("not all are healthy")
		}
		return nil
	})
	return found, err
}

func (g Guard) reviewOnce(ctx context.Context) (review, error) {
	found := review{faults: Faults{}}
	var err error
	if found.cluster, err = g.Access.Survey(ctx, g.Roster.ClientURLs()); err != nil {
		for _, listed := range g.Roster {
			found.faults[listed.Name] = g.Access.At(listed.ClientURL).Voting(ctx)
			if found.faults[listed.Name] == nil {
				found.faults[listed.Name] = fmt.Errorf("it is healthy, but gave no member list: %s", err.Error())
			}
		}
		return found, nil
	}
	if found.members, err = g.Roster.Match(found.cluster); err != nil {
		return found, err
	}
	for host, member := range found.members {
		if member.Fault != nil {
			found.faults[host] = member.Fault
		}
	}
	return found, nil
}

// MayRestart counts the quorum on etcd's own member list, now. A member that is down may always restart,
// and so may one that only seems to be, when the others are a quorum without it.
func (g Guard) MayRestart(ctx context.Context, host string) error {
	found, err := g.review(ctx)
	if err != nil {
		return err
	}
	own := found.faults[host]
	if own != nil && (isSurelyDown(own) || found.cluster != nil && found.cluster.Votes().HasQuorum()) {
		return nil
	}
	if found.cluster != nil {
		if err := found.cluster.MayRestart(found.members[host]); err != nil {
			return errors.Join(fmt.Errorf("%w. %s", err, found.faults), found.cluster.CheckTakesWrites())
		}
		// A member that checks its data against its peers' at its start would not come back.
		if slices.ContainsFunc(found.cluster.Alarms(), func(a etcd.Alarm) bool { return a.Kind == etcd.Corrupt }) {
			return found.cluster.CheckTakesWrites()
		}
		if err := found.cluster.CompareData(ctx).Err(); err != nil {
			return err
		}
	}
	// Even with a quorum to spare, one more failure during the restart could cost it.
	if len(found.faults) > 0 {
		return fmt.Errorf("not every member is known to be healthy. %s", found.faults)
	}
	return nil
}

// isSurelyDown leaves out the failures that may be our own, such as a certificate that the member refuses.
func isSurelyDown(fault error) bool {
	_, saysSo := errors.AsType[*etcd.RefusalError](fault)
	return saysSo || etcd.NothingListens(fault)
}

// Process is one process of a member, noted before a restart.
type Process struct {
	client etcd.Client
	id     string // empty when the member did not say
}

// ProcessOf notes the present process of a host's member.
func (g Guard) ProcessOf(ctx context.Context, host string) Process {
	listed := g.Roster[slices.IndexFunc(g.Roster, func(listed Member) bool { return listed.Name == host })]
	client := g.Access.At(listed.ClientURL)
	id, _ := client.ProcessID(ctx)
	return Process{client: client, id: id}
}

// IsGone reports whether another process is known to have taken this one's place.
func (p Process) IsGone(ctx context.Context) bool {
	id, err := p.client.ProcessID(ctx)
	return err == nil && id != p.id
}

// CheckReplaced returns nil when another process has taken this one's place, and votes.
func (p Process) CheckReplaced(ctx context.Context) error {
	if p.id != "" {
		if id, err := p.client.ProcessID(ctx); err != nil {
			return err
		} else if id == p.id {
			return errors.New("the same process is still running")
		}
	}
	return p.client.Voting(ctx)
}
