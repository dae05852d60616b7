package etcdrestore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// progress is how far a restore of the snapshot has come.
type progress struct {
	Intent
	clusterID uint64         // of the restored data; zero for a restore that begins now
	view      *etcdhost.View // of the restored cluster, once it has a quorum
	isDone    bool
}

// hasRestored is false for a wiped member that was started again, which learns the IDs from its peers and then dies.
func (p progress) hasRestored(host etcdhost.Host) bool {
	return p.clusterID != 0 && host.Data.ClusterID == p.clusterID && host.Data.HoldsAnything
}

// progress finds an earlier restore of this snapshot, and else begins one. A restored cluster that has a quorum may
// have taken writes and changed its members, so it is known by its ID alone.
func (r *Request) progress(members []Step) progress {
	var peers []etcd.Member
	for _, member := range members {
		peers = append(peers, member.Peer)
	}
	initialCluster := etcdhost.InitialClusterOf(peers)
	var done, staged *progress
	for _, journal := range r.journals() {
		earlier := progress{Intent: journal.Intent, clusterID: journal.ClusterID}
		for _, other := range r.Members {
			if earlier.hasRestored(other) && other.View != nil && other.View.Agreed {
				earlier.view = other.View
			}
		}
		runsAnother := func(other etcdhost.Host) bool { return other.Status != nil && !earlier.hasRestored(other) }
		switch {
		case !journal.Finished && earlier.view != nil:
			return earlier
		case earlier.view != nil && !slices.ContainsFunc(r.Members, runsAnother):
			earlier.isDone, done = true, &earlier
		case !journal.Finished && journal.InitialCluster == initialCluster &&
			r.isIntact(earlier) && !r.isOvertaken(earlier):
			staged = cmp.Or(staged, &earlier)
		}
	}
	// A host that was away during a later restore comes back with the journal of the one before.
	if found := cmp.Or(done, staged); found != nil {
		return *found
	}
	// The revision must pass every one that a client has seen, also after an earlier restore.
	passed := r.revision()
	for _, survey := range r.Surveys {
		if survey.Journal != nil {
			passed = max(passed, survey.Journal.Bump)
		}
	}
	return progress{Intent: Intent{r.Snapshot.Checksum, initialCluster, r.FreshToken, passed + revisionBump}}
}

// journals returns those of this snapshot. A restore that has stopped nothing does not hide the one before it.
func (r *Request) journals() (journals []*Journal) {
	hasBegun := r.HasBegun
	for _, survey := range r.Surveys {
		hasBegun = hasBegun || survey.HasParkedPods
	}
	for _, host := range r.Members {
		if own := r.Surveys[host.Name].Journal; own != nil && !hasBegun {
			journals = append(journals, own, own.Earlier)
		} else {
			journals = append(journals, own)
		}
	}
	return slices.DeleteFunc(journals, func(j *Journal) bool {
		return r.Again || j == nil || j.Checksum != r.Snapshot.Checksum
	})
}

// isIntact is false when a member has lost its part of a restore that may have run. Every member is staged before the
// first swap, and a second start under its old ID would not know what it has voted for and acknowledged.
func (r *Request) isIntact(p progress) bool {
	hasLost := func(host etcdhost.Host) bool { return !p.hasRestored(host) && !r.isStaged(host, p) }
	return !slices.ContainsFunc(r.Members, p.hasRestored) || !slices.ContainsFunc(r.Members, hasLost)
}

// isOvertaken reports whether a restore would set the revision back.
func (r *Request) isOvertaken(p progress) bool {
	return slices.ContainsFunc(r.Members, func(host etcdhost.Host) bool {
		return !p.hasRestored(host) && r.revisionOf(host) >= p.Bump
	})
}

func (r *Request) isStaged(host etcdhost.Host, p progress) bool {
	survey := r.Surveys[host.Name]
	return survey.IsStaged && survey.Journal.Intent == p.Intent
}

// revisionBump is what etcd's manual advises for Kubernetes: more than a week of 1,500 writes a second.
const revisionBump = 1_000_000_000

// revision returns the highest that any member has, whether it runs or not.
func (r *Request) revision() (highest int64) {
	for _, host := range r.Members {
		highest = max(highest, r.revisionOf(host))
	}
	return highest
}

func (r *Request) revisionOf(host etcdhost.Host) int64 {
	if host.Status != nil {
		return max(host.Status.Revision, r.Surveys[host.Name].Revision)
	}
	return r.Surveys[host.Name].Revision
}

// Unfinished returns the snapshot of a restore that was begun from a path, for when its file is gone.
func Unfinished(path string, surveys map[string]Survey) *Snapshot {
	for _, survey := range surveys {
		if journal := survey.Journal; journal != nil && !journal.Finished && (journal.Path == path || journal.Path == "") {
			snapshot := &Snapshot{IsGone: true}
			snapshot.Path, snapshot.Checksum = path, journal.Checksum
			return snapshot
		}
	}
	return nil
}

// NoSnapshot is the error for a path at which no machine has a file.
func NoSnapshot(path string, surveys map[string]Survey) error {
	err := fmt.Errorf("neither the controller nor any member has %s, or may read it. Correct etcd_restore_snapshot", path)
	for _, host := range slices.Sorted(maps.Keys(surveys)) {
		if own := surveys[host]; own.Copy != nil && own.Journal != nil && own.Journal.Checksum == own.Copy.Checksum {
			return fmt.Errorf("%w. On %s, an unfinished restore has left a copy of %s as %s, which you may name",
				err, host, cmp.Or(own.Journal.Path, "its snapshot"), own.CopyPath)
		}
	}
	return err
}
