package etcdtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"keelson/internal/etcd"
)

type object = map[string]any

// request has the fields of every call that the fake knows.
type request struct {
	etcd.Member
	TargetID     uint64 `json:"targetID,string"`
	Linearizable bool   `json:"linearizable"`
}

func (c *Cluster) serve(id uint64, w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.stopped[id] {
		panic(http.ErrAbortHandler)
	}
	var asked request
	_ = json.NewDecoder(r.Body).Decode(&asked) // most requests have no body
	answer := json.NewEncoder(w).Encode
	switch path := r.URL.Path; {
	case path == "/version" || path == "/v3/kv/range":
		fmt.Fprint(w, "{}")
	case path == "/metrics":
		if count := c.counters[id]; count != nil {
			c.starts[id] = count()
		}
		fmt.Fprintln(w, "process_start_time_seconds", c.starts[id])
		fmt.Fprintln(w, "etcd_server_quota_backend_bytes", float64(Quota))
	case path == "/v3/maintenance/status":
		_ = answer(c.status(id))
	case path == "/v3/maintenance/snapshot":
		sum := sha256.Sum256(c.database)
		for _, blob := range append(slices.Collect(slices.Chunk(c.database, 32<<10)), sum[:]) {
			_ = answer(object{"result": object{"blob": blob}})
		}
	case path == "/v3/cluster/member/list" && (!asked.Linearizable || c.hasQuorum()):
		_ = answer(object{"members": c.members})
	case !c.hasQuorum():
		http.Error(w, `{"message": "no leader"}`, http.StatusServiceUnavailable)
	case path == "/health" && len(c.alarms) > 0:
		http.Error(w, `{"health": "false", "reason": "ALARM `+c.alarms[0].Kind+`"}`, http.StatusServiceUnavailable)
	case path == "/health":
		fmt.Fprint(w, `{"health": "true"}`)
	case path == "/v3/maintenance/alarm":
		_ = answer(object{"alarms": c.alarms})
	case !c.change(id, path, asked):
		http.Error(w, `{"message": "refused"}`, http.StatusBadRequest)
	}
}

func (c *Cluster) status(id uint64) object {
	index, size, leader := fmt.Sprint(c.indexes[id]), fmt.Sprint(len(c.database)), c.leader
	if !c.hasQuorum() {
		leader = 0
	}
	return object{
		"header":  object{"cluster_id": fmt.Sprint(ClusterID), "member_id": fmt.Sprint(id), "revision": index},
		"version": "3.6.0", "leader": fmt.Sprint(leader), "raftIndex": index, "dbSize": size, "dbSizeInUse": size,
	}
}

// change reports whether the member agreed to the call.
func (c *Cluster) change(id uint64, path string, asked request) bool {
	named := c.indexOf(asked.ID)
	switch {
	case path == "/v3/maintenance/transfer-leadership" && id == c.leader:
		c.leader = asked.TargetID
	case path == "/v3/cluster/member/add":
		asked.ID = uint64(len(c.starts) + 1)
		c.members, c.starts[asked.ID] = append(c.members, asked.Member), 0
	case path == "/v3/cluster/member/update" && named >= 0:
		c.members[named].PeerURLs = asked.PeerURLs
	case path == "/v3/cluster/member/remove" && named >= 0:
		c.members = slices.Delete(c.members, named, named+1)
	case path == "/v3/cluster/member/promote" && named >= 0 && !c.stopped[asked.ID]:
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
