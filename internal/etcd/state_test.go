package etcd

import (
	"context"
	"syscall"
	"testing"
)

func TestOnlyAMembersOwnWordShowsThatItHasNoQuorum(t *testing.T) {
	says := func(message string) Member { return Member{Answers: true, Fault: &RefusalError{Message: message}} }
	for want, members := range map[State][]Member{
		Serving:    {{Answers: true}},
		Learner:    {{Answers: true, IsLearner: true}},
		UnderAlarm: {says("ALARM NOSPACE")},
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
