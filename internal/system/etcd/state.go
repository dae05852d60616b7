package etcd

import (
	"errors"

	"keelson/internal/base/lazy"
)

// State is how a member was found. Every job uses these names, and its messages do too.
type State string

// The states. Only the first two have a vote.
const (
	Serving    State = "serving"
	UnderAlarm State = "under an alarm"
	NoQuorum   State = "without a quorum"
	Learner    State = "a learner"
	Stopped    State = "stopped"
	// NotKnown is for a member that is silent, or that turns us away. It may be serving everyone else.
	NotKnown State = "not known"
)

// Votes reports whether a member in this state counts towards the quorum.
func (s State) Votes() bool { return s == Serving || s == UnderAlarm }

var lacksQuorum = lazy.Regexp(`(?i)no leader|no quorum|request timed out`)

var errNeverStarted = errors.New("it has never started")

// State returns what a probe has shown.
func (m Member) State() State {
	refusal, saysWhy := errors.AsType[*RefusalError](m.Fault)
	switch {
	case m.Answers && m.Fault == nil && m.IsLearner:
		return Learner
	case m.IsHealthyVoter() && len(m.Alarms) > 0:
		return UnderAlarm
	case m.IsHealthyVoter():
		return Serving
	case saysWhy && lacksQuorum().MatchString(refusal.Message):
		return NoQuorum
	case NothingListens(m.Fault) || errors.Is(m.Fault, errNeverStarted):
		return Stopped
	}
	return NotKnown
}

// Probed is a member with the result of its probe, in a form that can travel in a message.
type Probed struct {
	Listed  Member
	State   State
	IsUp    bool   // its process answers, if only to turn us away
	Problem string // why it does not serve
}

// Probed returns the member as it was found.
func (m Member) Probed() Probed {
	probed := Probed{Listed: m, State: m.State(), IsUp: m.Answers}
	if m.Fault != nil {
		probed.Problem = m.Fault.Error()
	}
	return probed
}

// Member returns the member for the quorum rules.
func (p Probed) Member() Member {
	member := p.Listed
	if member.Answers, member.Fault = p.IsUp, nil; p.Problem != "" {
		member.Fault = errors.New(p.Problem)
	}
	return member
}
