package etcd_test

import (
	"fmt"
	"testing"
	"time"

	"keelson/internal/clock"
	"keelson/internal/etcd"
	"keelson/internal/etcd/etcdtest"
)

func rollingOver(t *testing.T, size int) (*etcdtest.Cluster, etcd.Rolling) {
	fake, rolling := etcdtest.New(t, nil), etcd.Rolling{Clock: clock.NewFake(time.Time{})}
	for i := 1; i <= size; i++ {
		member := fake.Add(etcd.Member{Name: fmt.Sprint("etcd", i)})
		rolling.Roster = append(rolling.Roster, etcd.Seat{Host: fmt.Sprint("e", i), ClientURL: member.ClientURLs[0]})
	}
	rolling.Access = fake.Access()
	return fake, rolling
}

func TestARestartCountsTheMembersThatEtcdHas(t *testing.T) {
	fake, rolling := rollingOver(t, 4)
	expectRefusal(t, "all healthy", rolling.MayRestart(t.Context(), "e1"), "")
	fake.Stop(fake.Members()[3])
	expectRefusal(t, "one down", rolling.MayRestart(t.Context(), "e1"), "2 of 4 voting members healthy")
	expectRefusal(t, "the one that is down", rolling.MayRestart(t.Context(), "e4"), "")
	rolling.Roster = rolling.Roster[:3]
	expectRefusal(t, "one forgotten", rolling.MayRestart(t.Context(), "e1"), "-e etcd_members_remove=4")
}

func TestWithNoQuorumOnlyAMemberThatIsSurelyDownRestarts(t *testing.T) {
	fake, rolling := rollingOver(t, 2)
	fake.Stop(fake.Members()[1])
	expectRefusal(t, "it says that it has no leader", rolling.MayRestart(t.Context(), "e1"), "")
	fake.Restart(fake.Members()[1])
	rolling.Access.TLS = nil
	expectRefusal(t, "we cannot talk to it", rolling.MayRestart(t.Context(), "e1"), "not every member is known")
}

func TestAMemberIsKnownByItsAddress(t *testing.T) {
	cluster := &etcd.Cluster{Members: []etcd.Member{
		{ID: 1, Name: "b", PeerURLs: []string{"https://[FD00:0::1]:2380"}},
		{ID: 2, Name: "a", PeerURLs: []string{"https://B.example.org:2380"}},
	}}
	roster := etcd.Roster{{Host: "a", Addresses: []string{"fd00::1"}}, {Host: "b", Addresses: []string{"b.example.org"}}}
	if members, err := roster.Match(cluster); err != nil || members["a"].ID != 1 || members["b"].ID != 2 {
		t.Errorf("got %v, %v", members, err)
	}
	_, err := append(roster, etcd.Seat{Host: "c"}).Match(cluster)
	expectRefusal(t, "a host too many", err, "c is no member")
}

func TestOnlyANewProcessEndsARestart(t *testing.T) {
	fake, rolling := rollingOver(t, 3)
	before := rolling.ProcessOf(t.Context(), "e2")
	expectRefusal(t, "before", before.CheckReplaced(t.Context()), "the same process")
	fake.Restart(fake.Members()[1])
	expectRefusal(t, "after", before.CheckReplaced(t.Context()), "")
}
