package etcd

import "context"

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
	status, _, err := c.statusAndAlarms(ctx)
	return status, err
}

// statusAndAlarms also returns the alarms that the member knows of.
func (c Client) statusAndAlarms(ctx context.Context) (status Status, alarms []Alarm, err error) {
	var complaints struct {
		Texts []string `proto:"8"`
	}
	err = c.call(ctx, "Maintenance/Status", struct{}{}, &status, &complaints)
	return status, alarmsIn(complaints.Texts), err
}
