package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/base/lazy"
)

// The kinds of alarm.
const (
	NoSpace = "NOSPACE"
	Corrupt = "CORRUPT"
)

var alarmKinds = []string{"NONE", NoSpace, Corrupt} // by etcd's numbers

// Alarm keeps the whole cluster from taking writes. It outlasts its member, and etcd may also give it the ID zero.
type Alarm struct {
	MemberID uint64 `json:"memberID,string"`
	Kind     string `json:"alarm"`
}

// NameAlarms returns words such as "the alarm NOSPACE".
func NameAlarms(alarms []Alarm) string {
	var kinds []string
	for _, alarm := range alarms {
		kinds = append(kinds, alarm.Kind)
	}
	return "the alarm " + strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds))), " and the alarm ")
}

// Alarms returns the alarms of the whole cluster. It needs a quorum.
func (c Client) Alarms(ctx context.Context) (alarms []Alarm, err error) {
	var answer struct {
		Alarms []struct {
			MemberID uint64 `proto:"1"`
			Kind     uint64 `proto:"2"`
		} `proto:"2"`
	}
	err = c.call(ctx, "Maintenance/Alarm", struct{}{}, &answer) // the action GET is the default
	for _, alarm := range answer.Alarms {
		kind := "UNKNOWN"
		if alarm.Kind < uint64(len(alarmKinds)) {
			kind = alarmKinds[alarm.Kind]
		}
		alarms = append(alarms, Alarm{alarm.MemberID, kind})
	}
	return alarms, err
}

// ClearAlarm clears one alarm, and leaves the others. One that is not raised is no error.
func (c Client) ClearAlarm(ctx context.Context, alarm Alarm) error {
	const deactivate = 2
	return c.call(ctx, "Maintenance/Alarm", struct {
		Action   int    `proto:"1"`
		MemberID uint64 `proto:"2"`
		Kind     int    `proto:"3"`
	}{deactivate, alarm.MemberID, slices.Index(alarmKinds, alarm.Kind)})
}

var alarmText = lazy.Regexp(`(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)`)

// alarmsIn reads the complaints in a member's status, such as "memberID:1 alarm:NOSPACE ".
func alarmsIn(complaints []string) (alarms []Alarm) {
	for _, text := range complaints {
		if found := alarmText().FindStringSubmatch(text); found != nil {
			id, _ := strconv.ParseUint(found[1], 10, 64) // etcd leaves a zero out
			alarms = append(alarms, Alarm{id, found[2]})
		}
	}
	return alarms
}

// Alarms returns those that the probes found. A member that is cut off may know old ones, so it counts only when no
// member votes.
func (c *Cluster) Alarms() (alarms []Alarm) {
	for _, member := range c.Members {
		if member.IsHealthyVoter() || c.Votes().Healthy == 0 {
			alarms = append(alarms, member.Alarms...)
		}
	}
	slices.SortFunc(alarms, func(a, b Alarm) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.MemberID, b.MemberID))
	})
	return slices.Compact(alarms)
}

// CheckTakesWrites returns nil when there is no alarm.
func (c *Cluster) CheckTakesWrites() error {
	if alarms := c.Alarms(); len(alarms) > 0 {
		return fmt.Errorf("etcd takes no writes under %s: keelson.kube.cluster_status says how to clear it",
			NameAlarms(alarms))
	}
	return nil
}
