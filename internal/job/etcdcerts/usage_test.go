package etcdcerts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/base/pki"
	"keelson/internal/base/process"
)

// serving gives e1 and e2 the addresses 10.0.0.1 and 10.0.0.2, in their settings and in the inventory.
func serving(t *testing.T) *cluster {
	c := newCluster(t)
	c.request.Members[0].Names, c.request.Members[1].Names = []string{"10.0.0.1"}, []string{"10.0.0.2"}
	c.adjust = func(r *Request) {
		for host, address := range map[string]string{"e1": "10.0.0.1", "e2": "10.0.0.2"} {
			r.Hosts[host].NoteServed(c.dir(host), c.dir(host).pathOf("member-"+host+".pem"), address)
		}
	}
	c.run()
	return c
}

func (c *cluster) swapAddresses() {
	listed := c.request.Members
	listed[0].Names, listed[1].Names = listed[1].Names, listed[0].Names
}

func (c *cluster) runStages(first, last Stage) {
	c.Helper()
	for c.request.Goal = first; c.request.Goal <= last; c.request.Goal++ {
		c.run()
	}
}

func TestARotationRefusesSwappedAddresses(t *testing.T) {
	c := serving(t)
	c.swapAddresses()
	c.request.Goal = Trust
	c.expectRefusal("the inventory gives e1 the address 10.0.0.2, at which e2 serves")
}

func TestALostCertificateGetsTheAddressAtWhichItsMemberServes(t *testing.T) {
	c := serving(t)
	c.swapAddresses()
	c.remove("*/member-e1*")
	c.run()
	c.expect(true, slices.Contains(pki.Names(describe(c.read("e1/member-e1.pem")).cert()), "10.0.0.1"))
}

func TestAnAddressAtWhichAMemberServesIsNotDropped(t *testing.T) {
	c := serving(t)
	c.request.Members[0].Names, c.request.DropNames = []string{"10.0.0.9"}, []string{"10.0.0.1"}
	c.expectRefusal("etcd on e1 still serves at it")
}

func TestNoSecondCAIsMadeWhereAHostShowsACluster(t *testing.T) {
	elsewhere := converged(t).dir("e1").pathOf("ca.pem")
	for words, settings := range map[string]struct{ caFile, peers string }{
		"e2 already has etcd's CA in " + elsewhere: {caFile: elsewhere},
		"name the members a, b, c, d":              {peers: "a=x,b=x,c=x,d=x"},

		"": {caFile: elsewhere + ".absent", peers: "a=x,a=y,b=x,c=x"},
	} {
		c := newCluster(t)
		c.adjust = func(r *Request) {
			r.Hosts["e2"].NoteCAFile(settings.caFile)
			r.Hosts["e2"].NotePeers(strings.Split(settings.peers, ",")...)
		}
		if words == "" {
			c.expect(Missing, c.run()[caPair])
		} else {
			c.expectRefusal(words)
		}
	}
}

func TestNoKeyGoesFromTheOldCAToTheNew(t *testing.T) {
	c := converged(t)
	leaked := c.files()
	c.request.Nodes, c.clients = []string{"e1", "cp"}, []string{"cp"} // w1 misses the rotation
	c.runStages(Trust, Finish)
	c.request.Nodes, c.clients, c.request.Goal = []string{"e1", "cp", "w1"}, clients, Steady
	c.run()
	c.expectConverged()
	for _, path := range c.glob("*/*-key.pem") {
		if leaked[path] == string(c.read(path)) {
			t.Errorf("%s is the same key", path)
		}
	}
}

func TestAStageWaitsForAProcessThatStartedBeforeItsFiles(t *testing.T) {
	for _, goal := range []Stage{Reissue, Drop} {
		c := converged(t)
		c.runStages(Trust, goal-1)
		holder := Holder{Process: process.Process{PID: 7, Name: "felix"}, IsOld: true}
		c.adjust = func(r *Request) { r.Hosts["w1"].Holders = []Holder{holder} }
		c.expectRefusal("On w1, felix (process 7) started before")
		holder.IsOld = false
		c.runStages(goal, Finish)
	}
}

func TestAStageWaitsForACopyOfTheOldCAOrTheOldPair(t *testing.T) {
	c := converged(t)
	copies := Directory{Path: c.dir("w1").Path, Host: "w1", Followers: []string{filepath.Join(c.root, "copies")}}
	c.must(os.Mkdir(copies.Followers[0], 0o700))
	c.adjust = func(r *Request) {
		var err error
		r.Hosts["w1"].Holders, err = copies.FindHolders(t.TempDir(), nil, nil)
		c.must(err)
	}
	c.write("copies/ca_cert.crt", c.read("w1/ca.pem"))
	c.write("copies/cert.crt", c.read("w1/node-w1.pem"))
	c.runStages(Trust, Trust)
	c.expectRefusal("the host's ca.pem in place of " + copies.Followers[0] + "/ca_cert.crt, or")
	c.write("copies/ca_cert.crt", c.read("w1/ca.pem"))
	c.runStages(Reissue, Reissue)
	c.expectRefusal("the host's new pair in place of " + copies.Followers[0] + "/cert.crt")
	c.write("copies/cert.crt", c.read("w1/node-w1.pem"))
	c.runStages(Drop, Finish)
}
