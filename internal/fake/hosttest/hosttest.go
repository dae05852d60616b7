// Package hosttest gives the members of a fake etcd their hosts: settings, data, and commands that start and stop
// them. It is for quick tests. The scenarios run the real thing.
package hosttest

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/program"
)

// Cluster is a fake etcd and its hosts.
type Cluster struct {
	*etcdtest.Cluster
	Hosts map[string]*Host
	t     testing.TB
	dir   string
	mutex sync.Mutex
}

// Host is a directory that stands for one machine.
type Host struct {
	Name, Address string
	cluster       *Cluster
	member        etcd.Member
	database      *os.File // locked while the member runs
}

// New returns a cluster of these members.
func New(t testing.TB, members ...string) *Cluster {
	c := &Cluster{Cluster: etcdtest.New(t, nil), Hosts: map[string]*Host{}, t: t, dir: t.TempDir()}
	model := httptest.NewTLSServer(nil) // all of httptest's servers have one certificate
	model.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw})
	WriteFile(t, c.dir+"/ca.pem", string(authority))
	for _, name := range members {
		host := c.Install(name)
		host.member = c.Add(etcd.Member{Name: name, PeerURLs: []string{host.PeerURL()}})
		host.Start()
	}
	return c
}

// Install makes a host that has settings, and is no member.
func (c *Cluster) Install(name string) *Host {
	h := &Host{Name: name, Address: fmt.Sprintf("192.0.2.%d", len(c.Hosts)+1), cluster: c}
	c.Hosts[name] = h
	// The fake gives a member its port only at its first start, and the settings need one before.
	door, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	WriteFile(c.t, h.Path("etcd.env"), program.EditEnvFile("", etcdhost.Settings{
		etcdhost.Name: name, etcdhost.DataDir: h.Path("data"), etcdhost.CAFile: c.dir + "/ca.pem",
		etcdhost.PeerURLs: h.PeerURL(), etcdhost.ListenClients: "https://" + door.Addr().String(),
	}))
	var running sync.WaitGroup
	running.Go(func() { h.forward(door) })
	running.Go(h.obey)
	c.t.Cleanup(func() {
		door.Close()
		running.Wait()
	})
	return h
}

// Path returns the path of one of the host's files.
func (h *Host) Path(name string) string { return filepath.Join(h.cluster.dir, h.Name, name) }

// PeerURL is the member's, at the host's present address.
func (h *Host) PeerURL() string { return "https://" + h.Address + ":2380" }

// Command returns a shell command that does "start" or "stop", and waits for that.
func (h *Host) Command(verb string) string {
	return fmt.Sprintf("echo %[1]s %[3]s >>'%[4]s/log'; touch '%[2]s'; while [ -e '%[2]s' ]; do sleep 0.01; done",
		verb, h.Path(verb), h.Name, h.cluster.dir)
}

// Log returns the commands that have run, such as "stop e1, start e1".
func (c *Cluster) Log() string {
	text, _ := os.ReadFile(c.dir + "/log") // there is none before the first
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", ", ")
}

func (h *Host) obey() {
	for h.cluster.t.Context().Err() == nil {
		for verb, act := range map[string]func(){"start": h.Start, "stop": h.Stop} {
			if _, err := os.Stat(h.Path(verb)); err == nil {
				act()
				os.Remove(h.Path(verb))
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Start runs the member that is listed at the peer URL of the host's settings, if there is one.
func (h *Host) Start() {
	c := h.cluster
	c.mutex.Lock()
	defer c.mutex.Unlock()
	setup, _ := etcdhost.Unit{EnvFile: h.Path("etcd.env")}.Here().Read(c.t.Context()) // without any, no member is found
	members, peerURL := c.Members(), setup.Settings[etcdhost.PeerURLs]
	i := slices.IndexFunc(members, func(m etcd.Member) bool { return m.PeerURLs[0] == peerURL })
	if i < 0 || h.database != nil {
		return
	}
	if h.member = members[i]; h.member.Name == "" {
		h.member.Name = h.Name
		h.member = c.Add(h.member)
	}
	c.Restart(h.member)
	if _, err := os.Stat(h.Path("data/member")); err != nil {
		WriteData(c.t, h.Path("data"), h.member.ID, etcdtest.ClusterID)
	}
	database, err := os.Open(h.Path("data/member/snap/db"))
	if err == nil {
		h.database, err = database, unix.Flock(int(database.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		c.t.Error(err)
	}
}

// Stop ends the member.
func (h *Host) Stop() {
	h.cluster.mutex.Lock()
	defer h.cluster.mutex.Unlock()
	if h.database != nil {
		h.cluster.Stop(h.member)
		_ = unix.Flock(int(h.database.Fd()), unix.LOCK_UN) // a child that is being started may share the file
		h.database.Close()
		h.database = nil
	}
}

// LoseDisk ends the member, and removes its data.
func (h *Host) LoseDisk() {
	h.Stop()
	if err := os.RemoveAll(h.Path("data")); err != nil {
		h.cluster.t.Error(err)
	}
}

func (h *Host) forward(door net.Listener) {
	for {
		client, err := door.Accept()
		if err != nil {
			return
		}
		h.cluster.mutex.Lock()
		links := h.member.ClientURLs
		h.cluster.mutex.Unlock()
		go func() {
			defer client.Close()
			if len(links) == 0 {
				return
			}
			if server, err := net.Dial("tcp", strings.TrimPrefix(links[0], "https://")); err == nil {
				go func() {
					_, _ = io.Copy(server, client) // either side may hang up
					server.Close()
				}()
				_, _ = io.Copy(client, server)
			}
		}()
	}
}
