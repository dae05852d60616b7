// Package etcdtest is a fake etcd cluster on loopback, for quick tests. The scenarios run the real one.
package etcdtest

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"keelson/internal/system/etcd"
)

// Cluster is a fake cluster. Each member has a server of its own.
type Cluster struct {
	t      testing.TB
	config *tls.Config
	access etcd.Access

	mutex     sync.Mutex
	members   []etcd.Member
	stopped   map[uint64]bool
	starts    map[uint64]int
	counters  map[uint64]func() int
	leader    uint64
	alarms    []etcd.Alarm
	database  []byte
	indexes   map[uint64]uint64
	writes    map[string]etcd.Write
	contents  map[uint64]Content
	elections int
	denied    []string
}

// ClusterID and Quota are those of every fake cluster.
const ClusterID, Quota = 0xc1, 2 << 30

// New returns a cluster with no member. With a nil config, the members serve a certificate of httptest's.
func New(t testing.TB, config *tls.Config) *Cluster {
	return &Cluster{
		t: t, config: config,
		stopped: map[uint64]bool{}, starts: map[uint64]int{}, counters: map[uint64]func() int{},
		leader: 1, database: make([]byte, 4096), indexes: map[uint64]uint64{}, writes: map[string]etcd.Write{},
		contents: map[uint64]Content{},
	}
}

// Add starts a member, and returns it with its client URL and, if it had none, an ID. It may be listed already.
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
	server.TLS, server.Config.ErrorLog = withHTTP2(c.config), log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.StartTLS()
	c.t.Cleanup(server.Close)
	c.access.TLS = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	member.ClientURLs, c.starts[id] = []string{server.URL}, 1
	if i := c.indexOf(id); i >= 0 {
		c.members[i] = member
	} else {
		c.members = append(c.members, member)
	}
	return member
}

// withHTTP2 also reaches the configurations that are made for each client, as httptest does not.
func withHTTP2(config *tls.Config) *tls.Config {
	if config == nil {
		return nil
	}
	result := config.Clone()
	result.NextProtos = []string{"h2", "http/1.1"}
	if config.GetConfigForClient != nil {
		result.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			own, err := config.GetConfigForClient(hello)
			return withHTTP2(own), err
		}
	}
	return result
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

// Leader returns the leader's ID. The first member leads until leadership is moved.
func (c *Cluster) Leader() uint64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.leader
}

// Raise raises an alarm, such as NOSPACE, which every member then tells of.
func (c *Cluster) Raise(member etcd.Member, alarm string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.alarms = append(c.alarms, etcd.Alarm{MemberID: member.ID, Kind: alarm})
}

// Store gives the members a database, which their snapshots hold.
func (c *Cluster) Store(database []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.database = database
}

// Put gives the members a key. Their snapshots do not follow.
func (c *Cluster) Put(write etcd.Write) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.writes[write.Key] = write
}

// Content is what a member says of its data when it is compared. All begin with the zero value.
type Content struct{ Revision, Keys, Hash, CompactedAt int64 }

// Hold gives one member data of its own.
func (c *Cluster) Hold(member etcd.Member, content Content) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.contents[member.ID] = content
}

// Deny has etcd's own authentication deny these calls, such as "Maintenance/Snapshot".
func (c *Cluster) Deny(methods ...string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.denied = methods
}

// Elect has an election end during the next request for the member list.
func (c *Cluster) Elect() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.elections++
}

// Advance sets how far a member has come, as its raft index and its revision.
func (c *Cluster) Advance(member etcd.Member, index uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.indexes[member.ID] = index
}

func (c *Cluster) indexOf(id uint64) int {
	return slices.IndexFunc(c.members, func(m etcd.Member) bool { return m.ID == id })
}
