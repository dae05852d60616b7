package stacked

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"keelson/internal/base/retry"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

// fakeNetwork leads every address to the first member of a fake cluster.
type fakeNetwork struct {
	RealNetwork
	cluster *etcdtest.Cluster
}

func (n fakeNetwork) Survey(ctx context.Context, _ etcd.Access, _ []string) (*etcd.Cluster, error) {
	return n.RealNetwork.Survey(ctx, n.cluster.Access(), n.cluster.Members()[0].ClientURLs)
}

func start(t *testing.T, listed ...etcd.Member) (*etcdtest.Cluster, Members) {
	cluster := etcdtest.New(t, nil)
	for _, member := range listed {
		cluster.Add(member)
	}
	return cluster, Members{Network: fakeNetwork{cluster: cluster}, Hosts: []string{"a"}}
}

func TestARemovalGoesByTheMembersAsTheyAreAtThatMoment(t *testing.T) {
	cluster, live := start(t, a, b, me)
	if err := live.Remove(t.Context(), dead(me)); err == nil || len(cluster.Members()) != 3 {
		t.Errorf("a member that has come back: %v", err)
	}
	cluster.Stop(me)
	cluster.Stop(b)
	if err := live.Remove(t.Context(), dead(me)); !retry.IsTransient(err) || len(cluster.Members()) != 3 {
		t.Errorf("with the quorum lost since: %v", err)
	}
	cluster.Restart(b)
	for range 2 {
		if err := live.Remove(t.Context(), dead(me)); err != nil || len(cluster.Members()) != 2 {
			t.Errorf("a dead member: %v", err)
		}
	}
}

func TestALearnerIsPromotedOnceItRuns(t *testing.T) {
	cluster, live := start(t, a, learner(me))
	cluster.Stop(me)
	if err := live.Promote(t.Context(), me); !retry.IsTransient(err) {
		t.Errorf("while it is down: %v", err)
	}
	cluster.Restart(me)
	if err := errors.Join(live.Promote(t.Context(), me), live.Promote(t.Context(), me)); err != nil {
		t.Error(err)
	}
	if cluster.Members()[1].IsLearner {
		t.Error("it is still a learner")
	}
}

func TestAnEtcdIsKnownByTheLockOnItsData(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "member/snap"), 0o700); err != nil {
		t.Fatal(err)
	}
	database, err := os.Create(filepath.Join(dir, "member/snap/db"))
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	if err := unix.Flock(int(database.Fd()), unix.LOCK_EX); err != nil || !(RealNetwork{}).IsRunningHere("", dir) {
		t.Errorf("it was not seen: %v", err)
	}
}
