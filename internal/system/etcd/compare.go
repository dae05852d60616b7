package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// largestHashed bounds a hash's cost, since a member commits no write while it reads its whole database.
const largestHashed = 128 << 20

// Comparison says whether a cluster's voters hold the same data. Raft does not notice when they do not, as after
// most of them have started on empty disks.
type Comparison struct {
	Groups []Group // the one that is likeliest to be right comes first
	Doubt  string  // why the members of one group may differ all the same
}

// Group is some members in whose data no difference was seen.
type Group struct {
	Members  []Member
	Revision int64
	Keys     int64
}

// Differs is true only for a difference that was seen twice, and that neither lag nor a compaction explains.
func (c Comparison) Differs() bool { return len(c.Groups) > 1 }

// Without returns the comparison as it would be once some members are gone.
func (c Comparison) Without(isGone func(Member) bool) Comparison {
	left := Comparison{Doubt: c.Doubt}
	for _, group := range c.Groups {
		if group.Members = slices.DeleteFunc(slices.Clone(group.Members), isGone); len(group.Members) > 0 {
			left.Groups = append(left.Groups, group)
		}
	}
	return left
}

// Describe says what each group holds.
func (c Comparison) Describe(nameOf func(Member) string) string {
	var parts []string
	for _, group := range c.Groups {
		var names []string
		for _, member := range group.Members {
			names = append(names, nameOf(member))
		}
		parts = append(parts, fmt.Sprintf("%d keys at revision %d on %s",
			group.Keys, group.Revision, strings.Join(names, ", ")))
	}
	return strings.Join(parts, "; ")
}

// Err returns nil unless the members are known to differ.
func (c Comparison) Err() error {
	if !c.Differs() {
		return nil
	}
	return fmt.Errorf("etcd's members hold different data (%s): keelson.kube.cluster_status says how to mend that",
		c.Describe(func(member Member) string { return member.Name }))
}

// CompareData compares the healthy voters. A learner gives no hash, and gets its data from one of them.
func (c *Cluster) CompareData(ctx context.Context) Comparison {
	return c.Through.access.CompareData(ctx, c.Members)
}

// Likeliest compares this member with its peers. It returns itself, or one of the first group if they differ.
func (c Client) Likeliest(ctx context.Context) (Client, Comparison) {
	members, err := c.LastKnownMembers(ctx)
	if err != nil {
		return c, Comparison{Doubt: err.Error()}
	}
	c.access.Probe(ctx, members)
	found := c.access.CompareData(ctx, members)
	if !found.Differs() {
		return c, found
	}
	return c.access.At(found.Groups[0].Members[0].AnswersAt), found
}

// CompareData compares the healthy voters among members that have just been probed.
func (a Access) CompareData(ctx context.Context, members []Member) Comparison {
	voters := slices.DeleteFunc(slices.Clone(members), func(member Member) bool { return !member.IsHealthyVoter() })
	if len(voters) < 2 {
		return Comparison{Groups: []Group{{Members: voters}}}
	}
	found := a.compare(ctx, voters)
	if found.Differs() {
		if found = a.compare(ctx, voters); !found.Differs() {
			found.Doubt = cmp.Or(found.Doubt, "they differed at one look, and not at the next")
		}
	}
	putLikeliestFirst(found.Groups)
	return found
}

// putLikeliestFirst believes the most members, unless they look as if they had started on empty disks.
func putLikeliestFirst(groups []Group) {
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(len(b.Members)-len(a.Members), cmp.Compare(b.Revision, a.Revision), cmp.Compare(b.Keys, a.Keys))
	})
	for i, other := range groups {
		if first := groups[0]; other.Keys > 2*first.Keys || other.Keys > first.Keys && other.Revision > first.Revision {
			groups[0], groups[i] = other, first
		}
	}
}

// compare rests on reads through the quorum. After one, a member has applied every write that any member had
// applied before it began. So one that then lacks a revision does not lag: it has another history.
func (a Access) compare(ctx context.Context, voters []Member) Comparison {
	var newest int64
	for _, member := range voters {
		revision, err := a.At(member.AnswersAt).confirmedRevision(ctx)
		if err != nil {
			return Comparison{Groups: []Group{{Members: voters}}, Doubt: err.Error()}
		}
		newest = max(newest, revision)
	}
	var abreast, behind []Member
	for _, member := range voters {
		switch revision, err := a.At(member.AnswersAt).confirmedRevision(ctx); {
		case err != nil:
			return Comparison{Groups: []Group{{Members: voters}}, Doubt: err.Error()}
		case revision < newest:
			behind = append(behind, member)
		default:
			abreast = append(abreast, member)
		}
	}
	if len(abreast) == 0 {
		return Comparison{Groups: []Group{{Members: voters}}, Doubt: "the revision went back while they were asked"}
	}
	found := a.compareAt(ctx, abreast, newest)
	if len(behind) > 0 {
		rest := a.compare(ctx, behind)
		found.Groups, found.Doubt = append(found.Groups, rest.Groups...), cmp.Or(found.Doubt, rest.Doubt)
	}
	return found
}

// compareAt counts the keys, which costs little at any size, and then hashes where it can.
func (a Access) compareAt(ctx context.Context, members []Member, revision int64) (found Comparison) {
	type content struct {
		keys int64
		hash uint64
	}
	contents := make([]content, len(members))
	for i, member := range members {
		var err error
		if contents[i].keys, err = a.At(member.AnswersAt).countKeys(ctx, revision); err != nil {
			return Comparison{Groups: []Group{{Members: members, Revision: revision}}, Doubt: err.Error()}
		}
	}
	hashes, err := a.hashes(ctx, members, revision)
	if err != nil {
		found.Doubt = "only their revisions and their numbers of keys were compared, since " + err.Error()
	}
	for i, hash := range hashes {
		contents[i].hash = hash.Sum
	}
	var seen []content
	for i, member := range members {
		if !slices.Contains(seen, contents[i]) {
			seen = append(seen, contents[i])
			found.Groups = append(found.Groups, Group{Revision: revision, Keys: contents[i].keys})
		}
		group := &found.Groups[slices.Index(seen, contents[i])]
		group.Members = append(group.Members, member)
	}
	return found
}

// hashes returns a hash for each member, or none when they would prove nothing.
func (a Access) hashes(ctx context.Context, members []Member, revision int64) ([]hash, error) {
	if len(members) < 2 {
		return nil, nil
	}
	var versions []string
	for _, member := range members {
		status, err := a.At(member.AnswersAt).Status(ctx)
		if err != nil {
			return nil, err
		} else if status.DBSizeInUse > largestHashed {
			return nil, fmt.Errorf("hashing over %d MiB would hold up writes", largestHashed>>20)
		}
		versions = append(versions, status.Version)
	}
	hashes, err := a.hashesAt(ctx, members, revision)
	// At the very revision of a compaction, 3.4 refuses, and later versions may answer from a cache of before it.
	if _, isRefusal := errors.AsType[*RefusalError](err); isRefusal || errors.Is(err, errOtherSpans) {
		hashes, err = a.hashesAt(ctx, members, 0)
	}
	if len(slices.Compact(slices.Clone(hashes))) > 1 && len(slices.Compact(versions)) > 1 {
		return nil, errors.New("their hashes differ, and so do their versions of etcd")
	}
	return hashes, err
}

var errOtherSpans = errors.New("a compaction left them no revisions in common to hash")

// hashesAt asks one member after another, so that the others keep a quorum that commits. Revision 0 is the newest.
func (a Access) hashesAt(ctx context.Context, members []Member, revision int64) (hashes []hash, err error) {
	for _, member := range members {
		own, err := a.At(member.AnswersAt).hashKeys(ctx, revision)
		if err != nil {
			return nil, err
		}
		if hashes = append(hashes, own); own.From != hashes[0].From || own.To != hashes[0].To {
			return nil, errOtherSpans
		}
	}
	return hashes, nil
}

// hash covers the writes from the last compaction up to a revision.
type hash struct {
	Sum  uint64 `proto:"2"`
	From int64  `proto:"3"`
	To   int64  `proto:"4"`
}

type headed struct {
	Header Header `proto:"1"`
}

func (c Client) hashKeys(ctx context.Context, revision int64) (hash, error) {
	var found hash
	var answer headed
	err := c.call(ctx, "Maintenance/HashKV", struct {
		Revision int64 `proto:"1"`
	}{revision}, &found, &answer)
	found.To = cmp.Or(revision, answer.Header.Revision) // only 3.6 says it
	return found, err
}

func (c Client) confirmedRevision(ctx context.Context) (int64, error) {
	var answer headed
	err := c.call(ctx, "KV/Range", rangeRequest{Key: "health", KeysOnly: true}, &answer)
	return answer.Header.Revision, err
}

func (c Client) countKeys(ctx context.Context, revision int64) (int64, error) {
	var answer struct {
		Count int64 `proto:"4"`
	}
	every := rangeRequest{Key: "\x00", End: "\x00", Revision: revision, Serializable: true, CountOnly: true}
	err := c.call(ctx, "KV/Range", every, &answer)
	return answer.Count, err
}
