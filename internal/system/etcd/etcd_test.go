package etcd_test

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

// clusterOf makes a member of each letter: h is healthy, d is down, and l is a learner.
func clusterOf(states string) *etcd.Cluster {
	cluster := &etcd.Cluster{}
	for _, state := range states {
		cluster.Members = append(cluster.Members, etcd.Member{IsLearner: state == 'l', Answers: state != 'd'})
	}
	return cluster
}

func TestTheQuorumRulesForTheFirstMember(t *testing.T) {
	for states, want := range map[string]struct{ restart, remove string }{
		"h":     {"", "0 of 0"},
		"hh":    {"", ""},
		"hhh":   {"", ""},
		"hhd":   {"1 of 3 voting members healthy, and a quorum is 2", "1 of 2"},
		"hhhd":  {"2 of 4 voting members healthy, and a quorum is 3", ""},
		"hhhhd": {"", ""},
		"hhdl":  {"1 of 3", "1 of 2"},
		"dh":    {"", "only 1 of 2"},
		"dhh":   {"", ""},
		"lh":    {"", ""},
	} {
		cluster := clusterOf(states)
		expectRefusal(t, "restart in "+states, cluster.MayRestart(cluster.Members[0]), want.restart)
		expectRefusal(t, "remove from "+states, cluster.MayRemove(cluster.Members[0]), want.remove)
	}
}

func expectRefusal(t *testing.T, what string, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %v, want %q", what, err, words)
	}
}

func TestASurveyCountsMembersThatTheCallerDoesNotKnow(t *testing.T) {
	fake := etcdtest.New(t, nil)
	first, _, last := fake.Add(etcd.Member{Name: "a"}), fake.Add(etcd.Member{Name: "b"}), fake.Add(etcd.Member{Name: "c"})
	fake.Add(etcd.Member{Name: "learner", IsLearner: true})
	fake.Stop(last)
	cluster, err := fake.Access().Survey(t.Context(), append(last.ClientURLs, first.ClientURLs...))
	if err != nil || cluster.Votes() != (etcd.Votes{Healthy: 2, Total: 3}) {
		t.Fatalf("got %+v, %v", cluster, err)
	}
	fake.Stop(first)
	_, err = fake.Access().Survey(t.Context(), fake.Members()[1].ClientURLs)
	expectRefusal(t, "no quorum", err, "no leader")
}

func TestMembersArePromotedAndRemoved(t *testing.T) {
	fake := etcdtest.New(t, nil)
	voter, learner := fake.Add(etcd.Member{}), fake.Add(etcd.Member{ID: 1 << 63, IsLearner: true})
	client := fake.Access().At(voter.ClientURLs[0])
	if err := client.PromoteMember(t.Context(), learner.ID); err != nil || fake.Members()[1].IsLearner {
		t.Errorf("not promoted: %v", err)
	}
	if err := client.RemoveMember(t.Context(), learner.ID); err != nil || len(fake.Members()) != 1 {
		t.Errorf("not removed: %v", err)
	}
	expectRefusal(t, "a second removal", client.RemoveMember(t.Context(), learner.ID), "refused")
}

func TestAReadOutlastsAnElection(t *testing.T) {
	fake := etcdtest.New(t, nil)
	member := fake.Add(etcd.Member{})
	client := fake.Access().At(member.ClientURLs[0])
	fake.Elect()
	if members, err := client.Members(t.Context()); err != nil || len(members) != 1 {
		t.Errorf("got %v, %v", members, err)
	}
}

func TestARestartChangesTheProcessID(t *testing.T) {
	fake := etcdtest.New(t, nil)
	member := fake.Add(etcd.Member{})
	before, _ := fake.Access().At(member.ClientURLs[0]).ProcessID(t.Context())
	fake.Restart(member)
	if after, err := fake.Access().At(member.ClientURLs[0]).ProcessID(t.Context()); err != nil || after == before {
		t.Errorf("got %q and then %q, %v", before, after, err)
	}
}

func TestAPortWithNoHTTPIsToldApartAndAnotherCanBeNamed(t *testing.T) {
	fake := etcdtest.New(t, nil)
	grpcOnly, serving := fake.Add(etcd.Member{IsLearner: true}), fake.Add(etcd.Member{})
	fake.Stop(grpcOnly)
	access := fake.Access()
	if _, err := access.At(grpcOnly.ClientURLs[0]).Quota(t.Context()); !errors.Is(err, etcd.ErrNoHTTP) {
		t.Errorf("got %v", err)
	}
	address, _ := url.Parse(serving.ClientURLs[0])
	access.HTTPPort, _ = strconv.Atoi(address.Port())
	if _, err := access.At(grpcOnly.ClientURLs[0]).Quota(t.Context()); err != nil {
		t.Error(err)
	}
}
