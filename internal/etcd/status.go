package etcd

import (
	"context"
	"strconv"
	"strings"
)

// Status is what a member says of itself. It says so without a quorum too.
type Status struct {
	Header      `json:"header"`
	Version     string `json:"version"`
	Leader      uint64 `json:"leader,string"` // zero when it knows none
	RaftIndex   uint64 `json:"raftIndex,string"`
	DBSize      int64  `json:"dbSize,string"`
	DBSizeInUse int64  `json:"dbSizeInUse,string"`
}

// Header says who answered.
type Header struct {
	ClusterID uint64 `json:"cluster_id,string"`
	MemberID  uint64 `json:"member_id,string"`
	Revision  int64  `json:"revision,string"`
}

// Status asks the member about itself.
func (c Client) Status(ctx context.Context) (status Status, err error) {
	err = c.call(ctx, "/v3/maintenance/status", struct{}{}, &status)
	return status, err
}

// Alarm is a member's alarm. While there is one, the cluster takes no writes.
type Alarm struct {
	MemberID uint64 `json:"memberID,string"`
	Kind     string `json:"alarm"` // NOSPACE or CORRUPT
}

// Alarms returns the alarms of the whole cluster. It needs a quorum.
func (c Client) Alarms(ctx context.Context) ([]Alarm, error) {
	var answer struct{ Alarms []Alarm }
	err := c.call(ctx, "/v3/maintenance/alarm", map[string]string{"action": "GET"}, &answer)
	return answer.Alarms, err
}

// Quota returns the size in bytes at which the member raises NOSPACE. Before 3.6 only the metrics have it.
func (c Client) Quota(ctx context.Context) (int64, error) {
	text, err := c.metric(ctx, "etcd_server_quota_backend_bytes")
	if err != nil {
		return 0, err
	}
	quota, err := strconv.ParseFloat(text, 64)
	return int64(quota), err
}

// APIServerAddresses returns the addresses that Kubernetes' API servers have recorded in this member's data.
func (c Client) APIServerAddresses(ctx context.Context) ([]string, error) {
	const prefix, afterPrefix = "/registry/masterleases/", "/registry/masterleases0"
	request := map[string]any{
		"key": []byte(prefix), "range_end": []byte(afterPrefix), "keys_only": true, "serializable": true,
	}
	var answer struct{ KVs []struct{ Key []byte } }
	err := c.call(ctx, "/v3/kv/range", request, &answer)
	var addresses []string
	for _, pair := range answer.KVs {
		addresses = append(addresses, strings.TrimPrefix(string(pair.Key), prefix))
	}
	return addresses, err
}
