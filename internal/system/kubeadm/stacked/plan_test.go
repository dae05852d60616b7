package stacked

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"keelson/internal/system/etcd"
)

func voter(id uint64, name, address string) etcd.Member {
	return etcd.Member{ID: id, Name: name, PeerURLs: []string{"https://" + address + ":2380"}, Answers: true}
}

func learner(member etcd.Member) etcd.Member {
	member.IsLearner = true
	return member
}

func dead(member etcd.Member) etcd.Member { return failing(member, errors.New("down")) }

func failing(member etcd.Member, fault error) etcd.Member {
	member.Answers, member.Fault = false, fault
	return member
}

func decide(host Joiner, members ...etcd.Member) (Plan, error) {
	host.Name, host.Address = "me", "fd00:0::3"
	return Decide(&etcd.Cluster{Members: members}, host)
}

type members = []etcd.Member

var a, b, me = voter(1, "a", "198.51.100.1"), voter(2, "b", "198.51.100.2"), voter(0xc, "me", "[fd00::3]")

func TestPlans(t *testing.T) {
	stopped, stoppedLearner := dead(me), dead(learner(me))
	unstarted, moved := dead(learner(voter(0xc, "", "[fd00::3]"))), dead(voter(0xc, "me", "198.51.100.9"))
	for name, c := range map[string]struct {
		members members
		host    Joiner
		want    Plan
	}{
		"a new host":               {members{a}, Joiner{}, Plan{}},
		"old data":                 {members{a}, Joiner{HasData: true}, Plan{MoveAside: true}},
		"its learner, not started": {members{a, unstarted}, Joiner{}, Plan{Own: &unstarted}},
		"its learner, starting": {
			members{a, unstarted}, Joiner{HasData: true, HasManifest: true}, Plan{Own: &unstarted},
		},
		"its learner, and old data": {members{a, unstarted}, Joiner{HasData: true}, Plan{Own: &unstarted, MoveAside: true}},
		"stopped, with its data":    {members{a, b, stopped}, Joiner{HasData: true, MayRemove: true}, Plan{Own: &stopped}},
		"wiped":                     {members{a, b, stopped}, Joiner{MayRemove: true}, Plan{Remove: &stopped}},
		"wiped as a learner":        {members{a, stoppedLearner}, Joiner{MayRemove: true}, Plan{Remove: &stoppedLearner}},
		"at a new address": {
			members{a, b, moved}, Joiner{MayRemove: true, HasData: true}, Plan{Remove: &moved, MoveAside: true},
		},
		"health check waived": {members{a, dead(b)}, Joiner{SkipsHealth: true}, Plan{}},
	} {
		got, err := decide(c.host, c.members...)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateErrors()); diff != "" || err != nil {
			t.Error(name, diff, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	willing := Joiner{MayRemove: true}
	for name, c := range map[string]struct {
		members members
		host    Joiner
		refusal string
	}{
		"the data of a running etcd":   {members{a}, Joiner{HasData: true, Running: true}, "was left alone"},
		"wiped, with no request":       {members{a, b, dead(me)}, Joiner{}, "etcdctl member remove c"},
		"wiped, with no quorum":        {members{a, dead(b), dead(me)}, willing, "only 1 of 3"},
		"wiped, one of two":            {members{a, dead(me)}, willing, "only 1 of 2"},
		"its name on a running member": {members{a, b, me}, willing, "is running"},
		"its name, and a refusal":      {members{a, b, failing(me, &etcd.DeniedError{})}, willing, "is not known"},
		"its address, another name":    {members{a, b, dead(voter(3, "x", "[fd00::3]"))}, willing, "another name"},
		"its other address":            {members{a, voter(3, "x", "127.0.0.1")}, Joiner{HasData: true}, "another name"},
		"another's dead member":        {members{a, dead(b)}, willing, "2 (b, https://198.51.100.2:2380) does not answer"},
		"another's learner":            {members{a, dead(learner(voter(4, "", "198.51.100.4")))}, Joiner{}, "4 (never"},
	} {
		got, err := decide(c.host, c.members...)
		if got != (Plan{}) || err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
