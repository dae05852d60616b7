package etcdtest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"keelson/internal/base/protobuf"
	"keelson/internal/system/etcd"
)

// refusal is a gRPC status other than success.
type refusal struct{ code, message string }

var (
	noLeader = &refusal{"14", "etcdserver: no leader"}
	refused  = &refusal{"9", "refused"}
	denied   = &refusal{"7", "etcdserver: permission denied"}
)

func (c *Cluster) serve(id uint64, w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.stopped[id] {
		panic(http.ErrAbortHandler)
	}
	if r.URL.Path == "/metrics" {
		if count := c.counters[id]; count != nil {
			c.starts[id] = count()
		}
		fmt.Fprintln(w, "process_start_time_seconds", c.starts[id])
		fmt.Fprintln(w, "etcd_server_quota_backend_bytes", float64(Quota))
		return
	}
	frame, _ := io.ReadAll(r.Body)
	answers, failure := c.answer(id, strings.TrimPrefix(r.URL.Path, "/etcdserverpb."), frame[min(5, len(frame)):])
	w.Header().Set("Content-Type", "application/grpc")
	if failure != nil {
		w.Header().Set("Grpc-Status", failure.code)
		w.Header().Set("Grpc-Message", failure.message)
		return
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	for _, answer := range answers {
		message := protobuf.Marshal(answer)
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))
	}
}

// subject is the first field of a request: a member's ID, or whether a list must be linearizable.
type subject struct {
	Number uint64 `proto:"1"`
}

func decode[T any](request []byte) (decoded T) {
	_ = protobuf.Unmarshal(request, &decoded) // what the client gets wrong shows in the answer
	return decoded
}

func (c *Cluster) answer(id uint64, method string, request []byte) ([]any, *refusal) {
	switch {
	case slices.Contains(c.denied, method):
		return nil, denied
	case c.elections > 0 && method == "Cluster/MemberList":
		c.elections--
		return nil, &refusal{"14", "etcdserver: leader changed"}
	case method == "Maintenance/Status":
		return []any{c.status(id)}, nil
	case method == "Maintenance/Snapshot":
		return c.snapshot(), nil
	case method == "KV/Range":
		return c.read(id, request)
	case method == "Maintenance/HashKV":
		return []any{c.hash(id)}, nil
	case method == "Cluster/MemberList" && (decode[subject](request).Number == 0 || c.hasQuorum()):
		return []any{c.list()}, nil
	case !c.hasQuorum():
		return nil, noLeader
	case method == "Maintenance/Alarm":
		c.clearAlarm(request)
		return []any{c.listAlarms()}, nil
	case !c.change(id, method, request):
		return nil, refused
	}
	return []any{struct{}{}}, nil
}

func (c *Cluster) status(id uint64) any {
	status := struct {
		Header    etcd.Header `proto:"1"`
		Version   string      `proto:"2"`
		Size      int         `proto:"3"`
		Leader    uint64      `proto:"4"`
		RaftIndex uint64      `proto:"5"`
		Errors    []string    `proto:"8"`
		InUse     int         `proto:"9"`
	}{
		Header:  etcd.Header{ClusterID: ClusterID, MemberID: id, Revision: int64(c.indexes[id])},
		Version: "3.6.0", Size: len(c.database), InUse: len(c.database), RaftIndex: c.indexes[id],
	}
	if c.hasQuorum() {
		status.Leader = c.leader
	}
	for _, alarm := range c.alarms {
		status.Errors = append(status.Errors, fmt.Sprintf("memberID:%d alarm:%s ", alarm.MemberID, alarm.Kind))
	}
	return status
}

func (c *Cluster) snapshot() (parts []any) {
	type part struct {
		Blob []byte `proto:"3"`
	}
	sum := sha256.Sum256(c.database)
	for blob := range slices.Chunk(c.database, 32<<10) {
		parts = append(parts, part{blob})
	}
	return append(parts, part{sum[:]})
}

func (c *Cluster) read(id uint64, request []byte) ([]any, *refusal) {
	asked := decode[struct {
		Key          string `proto:"1"`
		Serializable bool   `proto:"7"`
	}](request)
	if !asked.Serializable && !c.hasQuorum() {
		return nil, noLeader
	}
	if i := c.indexOf(id); !asked.Serializable && i >= 0 && c.members[i].IsLearner {
		return nil, &refusal{"14", "etcdserver: rpc not supported for learner"}
	}
	return []any{struct {
		Header etcd.Header `proto:"1"`
		Write  etcd.Write  `proto:"2"`
		Count  int64       `proto:"4"`
	}{etcd.Header{Revision: c.contents[id].Revision}, c.writes[asked.Key], c.contents[id].Keys}}, nil
}

func (c *Cluster) hash(id uint64) any {
	content := c.contents[id]
	return struct {
		Header      etcd.Header `proto:"1"`
		Hash        int64       `proto:"2"`
		CompactedAt int64       `proto:"3"`
	}{etcd.Header{Revision: content.Revision}, content.Hash, content.CompactedAt}
}

var alarmKinds = []string{"", etcd.NoSpace, etcd.Corrupt}

func (c *Cluster) clearAlarm(request []byte) {
	asked := decode[struct {
		MemberID uint64 `proto:"2"`
		Kind     int    `proto:"3"`
	}](request)
	cleared := etcd.Alarm{MemberID: asked.MemberID, Kind: alarmKinds[asked.Kind]} // a request for the list has no kind
	c.alarms = slices.DeleteFunc(c.alarms, func(alarm etcd.Alarm) bool { return alarm == cleared })
}

func (c *Cluster) list() any {
	type member struct {
		ID         uint64   `proto:"1"`
		Name       string   `proto:"2"`
		PeerURLs   []string `proto:"3"`
		ClientURLs []string `proto:"4"`
		IsLearner  bool     `proto:"5"`
	}
	var list struct {
		Members []member `proto:"2"`
	}
	for _, m := range c.members {
		list.Members = append(list.Members, member{m.ID, m.Name, m.PeerURLs, m.ClientURLs, m.IsLearner})
	}
	return list
}

func (c *Cluster) listAlarms() any {
	type alarm struct {
		MemberID uint64 `proto:"1"`
		Kind     int    `proto:"2"`
	}
	var list struct {
		Alarms []alarm `proto:"2"`
	}
	for _, raised := range c.alarms {
		kind := slices.Index(alarmKinds, raised.Kind)
		list.Alarms = append(list.Alarms, alarm{raised.MemberID, kind})
	}
	return list
}

// change reports whether the member agreed to the call.
func (c *Cluster) change(id uint64, method string, request []byte) bool {
	about := decode[subject](request).Number
	named := c.indexOf(about)
	switch {
	case method == "Maintenance/MoveLeader" && id == c.leader:
		c.leader = about
	case method == "Cluster/MemberAdd":
		asked := decode[struct {
			PeerURLs  []string `proto:"1"`
			IsLearner bool     `proto:"2"`
		}](request)
		added := etcd.Member{ID: uint64(len(c.starts) + 1), PeerURLs: asked.PeerURLs, IsLearner: asked.IsLearner}
		c.members, c.starts[added.ID] = append(c.members, added), 0
	case method == "Cluster/MemberUpdate" && named >= 0:
		c.members[named].PeerURLs = decode[struct {
			PeerURLs []string `proto:"2"`
		}](request).PeerURLs
	case method == "Cluster/MemberRemove" && named >= 0:
		c.members = slices.Delete(c.members, named, named+1)
	case method == "Cluster/MemberPromote" && named >= 0 && !c.stopped[about]:
		c.members[named].IsLearner = false
	default:
		return false
	}
	return true
}

func (c *Cluster) hasQuorum() bool {
	lead := 0 // of the running voters over the stopped ones
	for _, member := range c.members {
		switch {
		case member.IsLearner:
		case c.stopped[member.ID]:
			lead--
		default:
			lead++
		}
	}
	return lead > 0
}
