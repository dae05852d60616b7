package etcd_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

func fakeHolding(t *testing.T, contents ...etcdtest.Content) *etcdtest.Cluster {
	fake := etcdtest.New(t, nil)
	for i, content := range contents {
		fake.Hold(fake.Add(etcd.Member{Name: fmt.Sprint("e", i+1)}), content)
	}
	return fake
}

func surveyOf(t *testing.T, fake *etcdtest.Cluster) *etcd.Cluster {
	cluster, err := fake.Access().Survey(t.Context(), fake.Members()[0].ClientURLs)
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func TestMembersDifferOnlyWhereNothingElseExplainsIt(t *testing.T) {
	usual := etcdtest.Content{Revision: 9, Keys: 5, Hash: 1}
	for name, c := range map[string]struct {
		third             etcdtest.Content
		denied            string
		difference, doubt string
	}{
		"the same":         {third: usual},
		"another revision": {third: etcdtest.Content{Revision: 1}, difference: "9 on e1, e2; 0 keys at revision 1 on e3"},
		"another value":    {third: etcdtest.Content{Revision: 9, Keys: 5}, difference: "on e1, e2; 5 keys"},
		"most began empty": {third: etcdtest.Content{Revision: 90, Keys: 6}, difference: "(6 keys at revision 90 on e3;"},
		"and wrote more":   {third: etcdtest.Content{Revision: 8, Keys: 11}, difference: "(11 keys at revision 8 on e3;"},
		"another compaction": {
			third: etcdtest.Content{Revision: 9, Keys: 5, CompactedAt: 4}, doubt: "a compaction",
		},
		"no right to hash": {third: usual, denied: "Maintenance/HashKV", doubt: "authentication denies us"},
		"no right to hash, and a key too many": {
			third: etcdtest.Content{Revision: 9, Keys: 6}, denied: "Maintenance/HashKV", doubt: "denies us",
			difference: "(5 keys at revision 9 on e1, e2; 6 keys",
		},
		"no right to read": {denied: "KV/Range", doubt: "authentication denies us"},
	} {
		fake := fakeHolding(t, usual, usual, c.third)
		fake.Deny(c.denied)
		found := surveyOf(t, fake).CompareData(t.Context())
		expectRefusal(t, name, found.Err(), c.difference)
		if (found.Doubt == "") != (c.doubt == "") || !strings.Contains(found.Doubt, c.doubt) {
			t.Errorf("%s: the doubt is %q", name, found.Doubt)
		}
	}
}

func TestALargeDatabaseIsNotHashed(t *testing.T) {
	fake := fakeHolding(t, etcdtest.Content{Hash: 1}, etcdtest.Content{Hash: 2})
	fake.Store(make([]byte, 129<<20)) // it is never touched, so it takes no memory
	if found := surveyOf(t, fake).CompareData(t.Context()); found.Differs() || !strings.Contains(found.Doubt, "128 MiB") {
		t.Errorf("got %+v", found)
	}
}

func TestALearnerAndAMemberThatIsDownAreNotCompared(t *testing.T) {
	full := etcdtest.Content{Revision: 9, Keys: 5}
	fake := fakeHolding(t, full, full, etcdtest.Content{})
	fake.Stop(fake.Members()[2])
	fake.Add(etcd.Member{IsLearner: true})
	if found := surveyOf(t, fake).CompareData(t.Context()); found.Differs() || found.Doubt != "" {
		t.Errorf("got %+v", found)
	}
}

func TestTheFullestMemberIsFoundThroughAnEmptyOne(t *testing.T) {
	fake := fakeHolding(t, etcdtest.Content{}, etcdtest.Content{}, etcdtest.Content{Revision: 22, Keys: 21})
	fullest, comparison := fake.Access().At(fake.Members()[0].ClientURLs[0]).Likeliest(t.Context())
	if fullest.URL() != fake.Members()[2].ClientURLs[0] || !comparison.Differs() {
		t.Errorf("got %s, %+v", fullest.URL(), comparison)
	}
}

func TestMembersVoteUnderAnAlarmUntilTheyLoseTheirQuorum(t *testing.T) {
	fake := fakeHolding(t, etcdtest.Content{}, etcdtest.Content{}, etcdtest.Content{})
	fake.Raise(etcd.Member{ID: 77}, etcd.NoSpace)
	cluster := surveyOf(t, fake)
	expectRefusal(t, "writes", cluster.CheckTakesWrites(), "the alarm NOSPACE")
	if votes := cluster.Votes(); votes.Healthy != 3 || cluster.Members[0].State() != etcd.UnderAlarm {
		t.Errorf("got %+v", cluster.Members)
	}
	fake.Stop(cluster.Members[1])
	fake.Stop(cluster.Members[2])
	if fake.Access().Probe(t.Context(), cluster.Members); cluster.Members[0].State() != etcd.NoQuorum {
		t.Errorf("got %+v", cluster.Members[0])
	}
}
