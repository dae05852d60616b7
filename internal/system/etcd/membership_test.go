package etcd_test

import (
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

func TestALeaderHandsOverBeforeItIsRemovedAndTheQuorumIsKept(t *testing.T) {
	fake := etcdtest.New(t, nil)
	first, second, third := fake.Add(etcd.Member{}), fake.Add(etcd.Member{}), fake.Add(etcd.Member{})
	remove := func(member etcd.Member) error {
		cluster, err := fake.Access().Survey(t.Context(), second.ClientURLs)
		if err != nil {
			t.Fatal(err)
		}
		return cluster.Remove(t.Context(), member)
	}
	fake.Stop(third)
	if err := remove(first); err == nil || !strings.Contains(err.Error(), "leave 1 of 2 voting members healthy") {
		t.Fatalf("with a member down, got %v", err)
	}
	fake.Restart(third)
	for range 2 {
		if err := remove(first); err != nil || fake.Leader() != second.ID || len(fake.Members()) != 2 {
			t.Fatalf("got %v, the leader %d and the members %v", err, fake.Leader(), fake.Members())
		}
	}
}

func TestAMemberTellsItsStatusItsQuotaAndTheAlarms(t *testing.T) {
	fake := etcdtest.New(t, nil)
	member := fake.Add(etcd.Member{})
	fake.Advance(member, 7)
	fake.Raise(member, "NOSPACE")
	client := fake.Access().At(member.ClientURLs[0])
	status, err := client.Status(t.Context())
	if err != nil || status.Header != (etcd.Header{ClusterID: etcdtest.ClusterID, MemberID: member.ID, Revision: 7}) {
		t.Errorf("got %+v, %v", status, err)
	}
	if quota, err := client.Quota(t.Context()); quota != etcdtest.Quota {
		t.Errorf("got the quota %d, %v", quota, err)
	}
	if alarms, err := client.Alarms(t.Context()); len(alarms) != 1 || alarms[0].Kind != "NOSPACE" {
		t.Errorf("got the alarms %v, %v", alarms, err)
	}
}
