package etcd

import (
	"context"
	"slices"
	"syscall"
	"testing"
)

func TestOnlyAMembersOwnWordShowsThatItHasNoQuorum(t *testing.T) {
	says := func(message string) Member { return Member{Answers: true, Fault: &RefusalError{Message: message}} }
	for want, members := range map[State][]Member{
		Serving:    {{Answers: true}},
		Learner:    {{Answers: true, IsLearner: true}},
		UnderAlarm: {{Answers: true, Alarms: []Alarm{{Kind: NoSpace}}}},
		NoQuorum:   {says("RAFT NO LEADER"), says("no quorum confirms a read")},
		Stopped:    {{Fault: syscall.ECONNREFUSED}, {Fault: errNeverStarted, IsLearner: true}},
		NotKnown:   {says("too many requests"), {Fault: context.DeadlineExceeded}, {Answers: true, Fault: &DeniedError{}}},
	} {
		for _, member := range members {
			if got := member.Probed().State; got != want {
				t.Errorf("%+v is %s", member, got)
			}
		}
	}
}

func TestEveryAlarmInAStatusIsRead(t *testing.T) {
	got := alarmsIn([]string{"etcdserver: no leader", "memberID:18446744073709551615  alarm:NOSPACE ", "alarm:CORRUPT "})
	if !slices.Equal(got, []Alarm{{1<<64 - 1, NoSpace}, {0, Corrupt}}) {
		t.Errorf("got %v", got)
	}
}
