package stacked

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"keelson/internal/etcd"
	"keelson/internal/etcd/etcdtest"
	"keelson/internal/retry"
)

// fakeNetwork leads every address to the first member of a fake cluster.
type fakeNetwork struct {
	RealNetwork
	cluster  *etcdtest.Cluster
	httpPort int
}

func (n fakeNetwork) Survey(ctx context.Context, access etcd.Access, _ []string) (*etcd.Cluster, error) {
	if access.HTTPPort != n.httpPort {
		return nil, etcd.ErrNoHTTP
	}
	live, err := n.RealNetwork.Survey(ctx, n.cluster.Access(), n.cluster.Members()[0].ClientURLs)
	// A stopped fake hangs up, as a port with no HTTP does. A real member refuses the connection.
	for i := 0; err == nil && i < len(live.Members); i++ {
		if errors.Is(live.Members[i].Fault, etcd.ErrNoHTTP) {
			live.Members[i].Fault = errors.New("connection refused")
		}
	}
	return live, err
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

func TestHTTPIsSoughtWhereOtherHostsCanReachIt(t *testing.T) {
	cluster, live := start(t, a)
	live.Network = fakeNetwork{cluster: cluster, httpPort: 2382}
	for flag, works := range map[string]bool{
		"https://0.0.0.0:2382": true,
		"http://0.0.0.0:1, https://127.0.0.1:2, https://[::]:2382": true,
		"https://localhost:2382":                                   false,
		"":                                                         false,
	} {
		live.HTTPURLs = flag
		_, err := live.Survey(t.Context())
		if (err == nil) != works || !works && !strings.Contains(err.Error(), httpAdvice) {
			t.Errorf("%q: %v", flag, err)
		}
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
