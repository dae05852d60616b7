package stacked

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDecide(t *testing.T) {
	member := func(id uint64, name, address string, learner, answers bool) Member {
		return Member{ID: id, Name: name, PeerURLs: []string{"https://" + address + ":2380"}, IsLearner: learner, Answers: answers}
	}
	var (
		a, b, deadB = member(1, "a", "10.0.0.1", false, true), member(2, "b", "10.0.0.2", false, true), member(2, "b", "10.0.0.2", false, false)
		live, dead  = member(0xc, "me", "[fd00::3]", false, true), member(0xc, "me", "[fd00::3]", false, false)
		unstarted   = member(0xc, "", "[fd00::3]", true, false)
		deadLearner = member(0xc, "me", "[fd00::3]", true, false)
		moved       = member(0xc, "me", "10.0.0.9", false, false)
	)
	for name, c := range map[string]struct {
		members []Member
		host    Host
		want    Plan
		refusal string
	}{
		"a new host":                            {members: []Member{a}},
		"old data":                              {members: []Member{a}, host: Host{HasData: true}, want: Plan{MoveAside: true}},
		"the data of a running etcd":            {members: []Member{a}, host: Host{HasData: true, Running: true}, refusal: "was left alone"},
		"its learner, not started":              {members: []Member{a, unstarted}, want: Plan{Own: &unstarted}},
		"its learner, starting":                 {members: []Member{a, unstarted}, host: Host{HasData: true, HasManifest: true}, want: Plan{Own: &unstarted}},
		"its learner, and old data":             {members: []Member{a, unstarted}, host: Host{HasData: true}, want: Plan{Own: &unstarted, MoveAside: true}},
		"its stopped member, with its data":     {members: []Member{a, b, dead}, host: Host{HasData: true, MayRemove: true}, want: Plan{Own: &dead}},
		"wiped, with no request":                {members: []Member{a, b, dead}, refusal: "etcdctl member remove c"},
		"wiped":                                 {members: []Member{a, b, dead}, host: Host{MayRemove: true}, want: Plan{Remove: &dead}},
		"wiped as a learner":                    {members: []Member{a, deadLearner}, host: Host{MayRemove: true}, want: Plan{Remove: &deadLearner}},
		"at a new address":                      {members: []Member{a, b, moved}, host: Host{MayRemove: true, HasData: true}, want: Plan{Remove: &moved, MoveAside: true}},
		"wiped, with no quorum":                 {members: []Member{a, deadB, dead}, host: Host{MayRemove: true}, refusal: "only 1 of 3"},
		"wiped, one of two":                     {members: []Member{a, dead}, host: Host{MayRemove: true}, refusal: "only 1 of 2"},
		"its name on a running member":          {members: []Member{a, b, live}, host: Host{MayRemove: true}, refusal: "is running"},
		"its address under another name":        {members: []Member{a, b, member(3, "x", "[fd00::3]", false, false)}, host: Host{MayRemove: true}, refusal: "another name"},
		"its other address, under another name": {members: []Member{a, {Name: "etcd2", Local: true}}, host: Host{HasData: true}, refusal: "another name"},
		"another's dead member":                 {members: []Member{a, deadB}, host: Host{MayRemove: true}, refusal: "2 (b, https://10.0.0.2:2380) does not answer"},
		"another's dead member, check waived":   {members: []Member{a, deadB}, host: Host{SkipsHealth: true}},
		"another's learner":                     {members: []Member{a, member(4, "", "10.0.0.4", true, false)}, refusal: "4 (never started"},
	} {
		t.Run(name, func(t *testing.T) {
			c.host.Name, c.host.Address = "me", "fd00:0::3"
			got, err := Decide(c.members, c.host)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got the error %v, want %q", err, c.refusal)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
