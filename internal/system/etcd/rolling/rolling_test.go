package rolling

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

func rollingOver(t *testing.T, size int) (*etcdtest.Cluster, Guard) {
	fake, guard := etcdtest.New(t, nil), Guard{Clock: clocktest.New(time.Time{})}
	for i := 1; i <= size; i++ {
		member := fake.Add(etcd.Member{Name: fmt.Sprint("etcd", i)})
		guard.Roster = append(guard.Roster, Member{Name: fmt.Sprint("e", i), ClientURL: member.ClientURLs[0]})
	}
	guard.Access = fake.Access()
	return fake, guard
}

func TestARestartCountsTheMembersThatEtcdHas(t *testing.T) {
	fake, guard := rollingOver(t, 4)
	expectRefusal(t, "all healthy", guard.MayRestart(t.Context(), "e1"), "")
	fake.Stop(fake.Members()[3])
	expectRefusal(t, "one down", guard.MayRestart(t.Context(), "e1"), "2 of 4 voting members healthy")
	expectRefusal(t, "the one that is down", guard.MayRestart(t.Context(), "e4"), "")
	guard.Roster = guard.Roster[:3]
	expectRefusal(t, "one forgotten", guard.MayRestart(t.Context(), "e1"), "-e etcd_members_remove=4")
}

func TestWithNoQuorumOnlyAMemberThatIsSurelyDownRestarts(t *testing.T) {
	fake, guard := rollingOver(t, 2)
	fake.Stop(fake.Members()[1])
	expectRefusal(t, "it says that it has no leader", guard.MayRestart(t.Context(), "e1"), "")
	fake.Restart(fake.Members()[1])
	guard.Access.TLS = nil
	expectRefusal(t, "we cannot talk to it", guard.MayRestart(t.Context(), "e1"), "not every member is known")
}

func TestAMemberIsKnownByItsAddress(t *testing.T) {
	cluster := &etcd.Cluster{Members: []etcd.Member{
		{ID: 1, Name: "b", PeerURLs: []string{"https://[FD00:0::1]:2380"}},
		{ID: 2, Name: "a", PeerURLs: []string{"https://B.example.org:2380"}},
	}}
	roster := Roster{{Name: "a", Addresses: []string{"fd00::1"}}, {Name: "b", Addresses: []string{"b.example.org"}}}
	if members, err := roster.Match(cluster); err != nil || members["a"].ID != 1 || members["b"].ID != 2 {
		t.Errorf("got %v, %v", members, err)
	}
	_, err := append(roster, Member{Name: "c"}).Match(cluster)
	expectRefusal(t, "a host too many", err, "c is no member")
}

func TestOnlyANewProcessEndsARestart(t *testing.T) {
	fake, guard := rollingOver(t, 3)
	before := guard.ProcessOf(t.Context(), "e2")
	expectRefusal(t, "before", before.CheckReplaced(t.Context()), "the same process")
	fake.Restart(fake.Members()[1])
	expectRefusal(t, "after", before.CheckReplaced(t.Context()), "")
}

func expectRefusal(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestAMemberUnderAnAlarmIsNotTakenForDown(t *testing.T) {
	fake, guard := rollingOver(t, 3)
	fake.Raise(fake.Members()[0], etcd.NoSpace)
	if faults, _ := guard.Faults(t.Context()); len(faults) != 1 || !strings.Contains(faults.String(), "NOSPACE") {
		t.Errorf("got %s", faults)
	}
	expectRefusal(t, "all vote", guard.MayRestart(t.Context(), "e1"), "")
	fake.Stop(fake.Members()[2])
	expectRefusal(t, "one is dead", guard.MayRestart(t.Context(), "e1"), "1 of 3 voting members healthy")
	expectRefusal(t, "it is named", guard.MayRestart(t.Context(), "e1"), "NOSPACE")
}

func TestNoMemberRestartsWhileTheDataIsInDoubt(t *testing.T) {
	fake, guard := rollingOver(t, 3)
	fake.Hold(fake.Members()[2], etcdtest.Content{Hash: 7})
	expectRefusal(t, "it differs", guard.MayRestart(t.Context(), "e1"), "hold different data")
	fake.Raise(fake.Members()[2], etcd.Corrupt)
	expectRefusal(t, "etcd says so", guard.MayRestart(t.Context(), "e1"), "CORRUPT")
}
