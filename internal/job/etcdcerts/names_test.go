package etcdcerts

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/pki"
)

func (c *cluster) names(path string) []string {
	certs, _ := pki.Decode(c.read(certFile(path)))
	return pki.Names(pki.Parse(certs)[0])
}

// nameEveryClient gives the client certificates names, as kubespray does.
func (c *cluster) nameEveryClient(names ...string) {
	ca, _, err := c.dir("e1").readChain(caPair)
	c.must(err)
	for pair := range strings.FieldsSeq("admin-e1 admin-e2 admin-e3 node-e1 node-cp node-w1") {
		old, _, err := c.dir("e1").readChain(pair)
		c.must(err)
		profile := pki.Profile{CommonName: old.Certificate.Subject.CommonName, NotAfter: old.Certificate.NotAfter}
		profile.Names = append(slices.Clone(names), pair)
		named, err := ca.Issue(profile, old.Key.Public(), time.Now())
		c.must(err)
		c.write("e1/"+certFile(pair), pki.Encode(named.Raw))
	}
	c.run()
}

func TestAReissueKeepsEveryName(t *testing.T) {
	for name, cause := range map[string]func(*cluster){
		"expiring":   func(c *cluster) { c.clock = 71 * days },
		"forced":     func(c *cluster) { c.request.Force = true },
		"a lost key": func(c *cluster) { c.remove("*/member-e2-key.pem"); c.remove("*/node-w1-key.pem") },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.request.SharedNames = []string{"etcd.kube-system.svc"}
			c.run()
			c.nameEveryClient("allowed")
			c.request.SharedNames = nil
			cause(c)
			issued := c.run()
			c.expect(true, issued["member-e2"] != "" && issued["node-w1"] != "")
			c.expect([]string{"127.0.0.1", "::1", "e2", "etcd.kube-system.svc", "localhost"}, c.names("e2/member-e2"))
			c.expect([]string{"allowed", "node-w1"}, c.names("w1/node-w1"))
		})
	}
}

func TestANewClientGetsTheNamesThatAllTheOthersHave(t *testing.T) {
	c := converged(t)
	c.nameEveryClient("allowed")
	c.request.Nodes, c.clients = append(c.request.Nodes, "w2"), append(slices.Clone(c.clients), "w2")
	c.expect(map[string]Reason{"node-w2": Missing}, c.run())
	c.expect([]string{"allowed"}, c.names("w2/node-w2"))
}

func TestTheRotationsCheckShowsTheAdminsNames(t *testing.T) {
	c := converged(t)
	c.nameEveryClient("allowed")
	c.write("e1/ca-next.pem", c.read("e1/ca.pem"))
	c.write("e1/ca-next-key.pem", c.read("e1/ca-key.pem"))
	client, err := c.dir("e1").NextClient()
	c.must(err)
	shown, err := x509.ParseCertificate(client.Chain[0])
	c.must(err)
	c.must(shown.VerifyHostname("allowed"))
}

func TestANameGoesWhenTheUserAsksAndTheRunSaysSo(t *testing.T) {
	c := newCluster(t)
	c.request.Members[1].Names = []string{"10.0.0.2"}
	c.run()
	c.request.DropNames = []string{"10.0.0.2"}
	c.expectRefusal("10.0.0.2 is to be dropped, and e2 needs it")
	c.request.Members[1].Names = nil
	plan, err := c.plan()
	c.must(err)
	c.expect([]string{"member-e2.pem loses these names: 10.0.0.2"}, plan.Warnings)
	c.expect(map[string]Reason{"member-e2": NameUnwanted}, c.run())
	c.expect([]string{"127.0.0.1", "::1", "e2", "localhost"}, c.names("e2/member-e2"))
	c.expectConverged()
}

func TestAStrangersCertificateVouchesForNoName(t *testing.T) {
	c, other := converged(t), newCluster(t)
	other.request.SharedNames = []string{"theirs"}
	other.run()
	for _, member := range members {
		for _, file := range []string{"/member-e2.pem", "/member-e2-key.pem"} {
			c.write(member+file, other.read("e1"+file))
		}
	}
	c.run()
	c.expect([]string{"127.0.0.1", "::1", "e2", "localhost"}, c.names("e2/member-e2"))
}
