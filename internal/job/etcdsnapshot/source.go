package etcdsnapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"keelson/internal/system/etcd"
)

// Source is the member to take a snapshot from.
type Source struct {
	Client  etcd.Client
	Status  etcd.Status
	Doubt   string // why it may lack writes that the cluster acknowledged; empty for a healthy member
	Differs bool   // other members hold other data
}

// FindSource returns the first healthy member at these URLs, or among those that they know of.
// With none, it returns the one that is furthest ahead. Of members that differ, it returns the likeliest.
func FindSource(ctx context.Context, access etcd.Access, clientURLs []string) (Source, error) {
	source, err := findFurthest(ctx, access, clientURLs)
	if err != nil {
		return source, err
	}
	likeliest, comparison := source.Client.Likeliest(ctx)
	if !comparison.Differs() {
		return source, nil
	}
	status, err := likeliest.Status(ctx)
	doubt := fmt.Sprintf("The snapshot is of %s, and %s", comparison.Groups[0].Members[0].Name, comparison.Err())
	return Source{Client: likeliest, Status: status, Doubt: doubt, Differs: true}, err
}

func findFurthest(ctx context.Context, access etcd.Access, clientURLs []string) (Source, error) {
	var best *Source
	var failures []error
	pending := slices.Clone(clientURLs)
	for i := 0; i < len(pending); i++ {
		client := access.At(pending[i])
		status, err := client.Status(ctx)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if best != nil && status.ClusterID != best.Status.ClusterID {
			return Source{}, fmt.Errorf("%s and %s are members of two different clusters", best.Client.URL(), client.URL())
		}
		unhealthy := client.Health(ctx)
		if unhealthy == nil {
			return Source{Client: client, Status: status}, nil
		}
		members, err := client.LastKnownMembers(ctx)
		if err != nil { // a learner gives no list, and no snapshot either
			failures = append(failures, err)
			continue
		}
		if best == nil || status.RaftIndex > best.Status.RaftIndex {
			best = &Source{Client: client, Status: status, Doubt: unhealthy.Error()}
		}
		for _, member := range members {
			if len(member.ClientURLs) > 0 && member.ID != status.MemberID && !slices.Contains(pending, member.ClientURLs[0]) {
				pending = append(pending, member.ClientURLs[0])
			}
		}
	}
	if best == nil && slices.ContainsFunc(failures, etcd.Refused) {
		return Source{}, fmt.Errorf("etcd runs, and could not be asked: %w", errors.Join(failures...))
	} else if best == nil {
		return Source{}, fmt.Errorf("no etcd member answers, so start one: %w", errors.Join(failures...))
	}
	best.Doubt = fmt.Sprintf("No member is healthy, so the snapshot is of the member that is furthest ahead, at "+
		"revision %d. It may lack the last writes. %s", best.Status.Revision, best.Doubt)
	return *best, nil
}
