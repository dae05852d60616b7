package etcdcerts

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
)

// These are the states in which a plausible repair would cut a working host off.

var quickKey = pki.KeySpec{Type: "ecdsa", Bits: 256}

// placePair gives a host a fresh pair from the CA, as an operator would.
func (c *cluster) placePair(ca pki.Signer, pair, commonName string) {
	key, text, err := quickKey.Generate()
	c.must(err)
	cert, err := ca.Issue(pki.Profile{CommonName: commonName, NotAfter: time.Now().Add(500 * days)}, key.Public(),
		time.Now())
	c.must(err)
	c.write(certFile(pair), pki.Encode(cert.Raw))
	c.write(keyFile(pair), text)
}

// nameCompanyCA makes a CA, with any permitted domains, and names it as the user's own.
func (c *cluster) nameCompanyCA(domains ...string) pki.Signer {
	key, text, err := quickKey.Generate()
	c.must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "company"}, NotBefore: time.Now().Add(-days), NotAfter: time.Now().Add(900 * days),
		IsCA: true, BasicConstraintsValid: true, PermittedDNSDomains: domains,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.must(err)
	c.adjust = func(r *Request) {
		r.GivenCA = true
		r.Hosts["e1"].Files[certFile(givenPair)] = &File{Certs: [][]byte{der}}
		r.Hosts["e1"].Files[keyFile(givenPair)] = describe(text)
	}
	return pki.Signer{Certificate: pki.Parse([][]byte{der})[0], Key: key}
}

func TestAMemberWithAWrongClockDoesNotIssue(t *testing.T) {
	for _, offset := range []time.Duration{2 * time.Hour, -2 * time.Hour} {
		c := newCluster(t)
		c.adjust = func(r *Request) { r.Hosts["e1"].Now = r.Hosts["e1"].Now.Add(offset) }
		plan, err := c.plan()
		c.must(err)
		c.expect("e2", plan.Issuer)
		c.expect(true, strings.Contains(strings.Join(plan.Warnings, ""), "the clock of e1 is 2h0m0s away"))
	}
}

func TestWithNoCAKeyAClientsNewerPairWins(t *testing.T) {
	for _, clock := range []time.Duration{0, 101 * days} {
		c := converged(t)
		ca, _, err := c.dir("e1").readChain(caPair)
		c.must(err)
		c.remove("*/ca-key.pem")
		c.placePair(ca, "w1/node-w1", "w1.example.org")
		placed := string(c.read("w1/node-w1-key.pem"))
		c.clock = clock
		c.run()
		c.expect([]string{placed, placed}, []string{c.files()["w1/node-w1-key.pem"], c.files()["e2/node-w1-key.pem"]})
	}
}

func TestNoLinkIsMadeToAPairThatCannotBeIssued(t *testing.T) {
	c := converged(t)
	c.remove("*/ca-key.pem")
	c.remove("*/node-cp*")
	c.remove("cp/node-e1*")
	for _, file := range []string{"node-e1.pem", "node-e1-key.pem"} {
		c.write("cp/"+file, c.read("e1/"+file))
	}
	before := c.files()
	c.request.Prune = true
	c.run()
	c.expect(before, c.files())
}

func TestARecycledMemberCannotOutvoteTheClientsWhileAnotherIsSilent(t *testing.T) {
	c, other := converged(t), converged(t)
	c.adjust = func(r *Request) {
		delete(r.Hosts, "e1")
		r.Absent = []string{"e1"}
	}
	c.write("w1/ca.pem", other.read("w1/ca.pem"))
	c.run() // two of three members may correct a client
	c.expectWorking()

	c.remove("e[23]/*")
	for _, file := range []string{"e3/ca.pem", "e3/ca-key.pem"} {
		c.write(file, other.read(file))
	}
	c.expectRefusal("cp has another ca.pem than e3")
}

func TestACAThatForbidsTheMembersNamesIsRefusedInThePlan(t *testing.T) {
	c := newCluster(t)
	c.nameCompanyCA("company.example")
	c.expectRefusal("use a CA that allows it")

	c = converged(t)
	c.nameCompanyCA("company.example")
	c.request.Goal = Trust
	c.expectRefusal("use a CA that allows it")

	c.nameCompanyCA("localhost", "e1", "e2", "e3")
	_, err := c.plan()
	c.must(err)
}

func TestARotationDoesNotBeginWithACertificateFromTheNextCA(t *testing.T) {
	c := converged(t)
	c.placePair(c.nameCompanyCA(), "e1/node-w1", "etcd-node-w1")
	c.request.Goal = Trust
	c.expectRefusal("already has a certificate from the new CA")
}

func TestARotationKeepsACAWhoseKeyIsLost(t *testing.T) {
	c := converged(t)
	old := c.read("e1/ca.pem")
	c.remove("*/ca-key.pem")
	for c.request.Goal = Trust; c.request.Goal <= Finish; c.request.Goal++ {
		c.run()
	}
	kept := c.glob("*/ca-old-*")
	c.expect(len(members), len(kept))
	c.expect(old, c.read(kept[0]))
}

func TestARestoredKeyTakesTheGroupThatEtcdReadsThrough(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("changing a group needs root")
	}
	c := converged(t)
	c.must(os.Chmod(filepath.Join(c.root, "e2"), 0o755))
	c.must(os.Chown(filepath.Join(c.root, "e2/member-e2.pem"), 0, 123))
	c.remove("e2/member-e2-key.pem")
	c.run()
	info, err := os.Stat(filepath.Join(c.root, "e2/member-e2-key.pem"))
	c.must(err)
	c.expect([]any{"123", os.FileMode(0o640)}, []any{safefile.Of(info).Group, info.Mode()})
}

func TestTheCertificateOfAHostThatLeftEtcdIsNeverDue(t *testing.T) {
	c := converged(t)
	c.request.Nodes, c.request.Known, c.clock = []string{"e1", "cp"}, []string{"w1"}, 80*days
	var request *Request
	c.adjust = func(r *Request) {
		delete(r.Hosts, "w1")
		request = r
	}
	plan, err := c.plan()
	c.must(err)
	due := map[string]bool{}
	for _, row := range Report(request, plan, 30) {
		due[row.File] = row.Due
	}
	c.expect([]bool{true, false}, []bool{due["node-cp.pem"], due["node-w1.pem"]})
}
