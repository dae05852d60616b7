// Package etcdtest is a fake etcd cluster on loopback, for quick tests. The scenarios run the real one.
package etcdtest

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"keelson/internal/etcd"
)

// Cluster is a fake cluster. Each member has a server of its own.
type Cluster struct {
	t      testing.TB
	config *tls.Config
	access etcd.Access

	mutex    sync.Mutex
	members  []etcd.Member
	stopped  map[uint64]bool
	starts   map[uint64]int
	counters map[uint64]func() int
}

// New returns a cluster with no member. With a nil config, the members serve a certificate of httptest's.
func New(t testing.TB, config *tls.Config) *Cluster {
	return &Cluster{
		t: t, config: config,
		stopped: map[uint64]bool{}, starts: map[uint64]int{}, counters: map[uint64]func() int{},
	}
}

// Add starts a member, and returns it with its client URL and, if it had none, an ID.
func (c *Cluster) Add(member etcd.Member) etcd.Member {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if member.ID == 0 {
		member.ID = uint64(len(c.starts) + 1)
	}
	id := member.ID
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.serve(id, w, r)
	}))
	server.TLS, server.Config.ErrorLog = c.config, log.New(io.Discard, "", 0)
	server.StartTLS()
	c.t.Cleanup(server.Close)
	c.access.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig
	member.ClientURLs = []string{server.URL}
	c.members, c.starts[id] = append(c.members, member), 1
	return member
}

// Access trusts the members' certificate.
func (c *Cluster) Access() etcd.Access { return c.access }

// Members returns the member list as it stands.
func (c *Cluster) Members() []etcd.Member {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.members)
}

// Stop makes a member hang up on every request.
func (c *Cluster) Stop(member etcd.Member) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stopped[member.ID] = true
}

// Restart gives a member a new process, whether it was stopped or not.
func (c *Cluster) Restart(member etcd.Member) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stopped[member.ID] = false
	c.starts[member.ID]++
}

// RestartWhen gives a member a new process whenever a count changes, so that a shell command can restart it.
func (c *Cluster) RestartWhen(member etcd.Member, count func() int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.counters[member.ID] = count
}

func (c *Cluster) serve(id uint64, w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.stopped[id] {
		panic(http.ErrAbortHandler)
	}
	var request etcd.Member
	_ = json.NewDecoder(r.Body).Decode(&request) // most requests have no body
	named := slices.IndexFunc(c.members, func(m etcd.Member) bool { return m.ID == request.ID })
	switch path := r.URL.Path; {
	case path == "/version":
		fmt.Fprint(w, "{}")
	case path == "/metrics":
		if count := c.counters[id]; count != nil {
			c.starts[id] = count()
		}
		fmt.Fprintln(w, "process_start_time_seconds", c.starts[id])
	case !c.hasQuorum():
		http.Error(w, `{"message": "no leader"}`, http.StatusServiceUnavailable)
	case path == "/health":
		fmt.Fprint(w, `{"health": "true"}`)
	case path == "/v3/cluster/member/list":
		_ = json.NewEncoder(w).Encode(map[string]any{"members": c.members})
	case path == "/v3/cluster/member/remove" && named >= 0:
		c.members = slices.Delete(c.members, named, named+1)
	case path == "/v3/cluster/member/promote" && named >= 0 && !c.stopped[request.ID]:
		c.members[named].IsLearner = false
	default:
		http.Error(w, `{"message": "refused"}`, http.StatusBadRequest)
	}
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
