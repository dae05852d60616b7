package etcd

import (
	"cmp"
	"context"
	"strings"
)

// Status is what a member says of itself. It says so without a quorum too.
type Status struct {
	Header      `json:"header" proto:"1"`
	Version     string `json:"version" proto:"2"`
	Leader      uint64 `json:"leader,string" proto:"4"` // zero when it knows none
	RaftIndex   uint64 `json:"raftIndex,string" proto:"5"`
	DBSize      int64  `json:"dbSize,string" proto:"3"`
	DBSizeInUse int64  `json:"dbSizeInUse,string" proto:"9"`
}

// Header says who answered.
type Header struct {
	ClusterID uint64 `json:"cluster_id,string" proto:"1"`
	MemberID  uint64 `json:"member_id,string" proto:"2"`
	Revision  int64  `json:"revision,string" proto:"3"`
}

// Status asks the member about itself.
func (c Client) Status(ctx context.Context) (Status, error) {
	status, _, err := c.statusAndAlarm(ctx)
	return status, err
}

// statusAndAlarm also returns the kind of an alarm that the member knows of, if there is one.
func (c Client) statusAndAlarm(ctx context.Context) (status Status, alarm string, err error) {
	var complaints struct {
		Texts []string `proto:"8"` // such as "memberID:1 alarm:NOSPACE "
	}
	err = c.call(ctx, "Maintenance/Status", struct{}{}, &status, &complaints)
	for _, text := range complaints.Texts {
		_, kind, _ := strings.Cut(text, "alarm:")
		alarm = cmp.Or(alarm, strings.TrimSpace(kind))
	}
	return status, alarm, err
}

// Alarm is a member's alarm. While there is one, the cluster takes no writes.
type Alarm struct {
	MemberID uint64 `json:"memberID,string"`
	Kind     string `json:"alarm"` // NOSPACE or CORRUPT
}

var alarmKinds = map[uint64]string{1: "NOSPACE", 2: "CORRUPT"}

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
		alarms = append(alarms, Alarm{alarm.MemberID, cmp.Or(alarmKinds[alarm.Kind], "UNKNOWN")})
	}
	return alarms, err
}
