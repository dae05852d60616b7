package etcdcerts

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/pki"
)

// cluster is a directory for each host, and the role's steps without Ansible.
type cluster struct {
	*testing.T
	root             string
	members, clients []string
	request          Request
	clock            time.Duration  // added to every host's
	adjust           func(*Request) // changes what the planner is told
}

var members, clients = []string{"e1", "e2", "e3"}, []string{"cp", "w1"}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, root: t.TempDir(), members: members, clients: clients, request: Request{
		Nodes: []string{"e1", "cp", "w1"}, ControlPlane: []string{"e1", "cp"},
		Key: pki.KeySpec{Type: "ecdsa"}, Days: 100, CADays: 1000, RenewDays: 30, CreateCA: true,
	}}
	for _, name := range members {
		c.request.Members = append(c.request.Members, Member{Name: name})
	}
	return c
}

func converged(t *testing.T) *cluster {
	c := newCluster(t)
	c.run()
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) dir(host string) Directory {
	return Directory{
		Path: filepath.Join(c.root, host), Host: host, Followers: []string{filepath.Join(c.root, "calico", host)},
	}
}

func (c *cluster) read(path string) []byte {
	text, _ := os.ReadFile(filepath.Join(c.root, path))
	return text
}

func (c *cluster) write(path string, text []byte) {
	c.must(os.WriteFile(filepath.Join(c.root, path), text, 0o600))
}

func (c *cluster) glob(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(c.root, pattern))
	for i := range paths {
		paths[i] = paths[i][len(c.root)+1:]
	}
	return paths
}

func (c *cluster) remove(pattern string) {
	for _, path := range c.glob(pattern) {
		c.must(os.RemoveAll(filepath.Join(c.root, path)))
	}
}

func (c *cluster) files() map[string]string {
	files := map[string]string{}
	for _, path := range c.glob("*/*.pem") {
		files[path] = string(c.read(path))
	}
	return files
}

func (c *cluster) plan() (*Plan, error) {
	request := c.request
	request.Now = time.Now().Add(c.clock)
	request.Hosts = map[string]*Inspected{}
	for _, host := range slices.Concat(c.members, c.clients) {
		found, err := c.dir(host).Inspect()
		c.must(err)
		found.Now = found.Now.Add(c.clock)
		request.Hosts[host] = &Inspected{Inspection: found, IsMember: slices.Contains(c.members, host)}
	}
	if c.adjust != nil {
		c.adjust(&request)
	}
	return NewPlan(&request)
}

func (c *cluster) issue(plan *Plan) map[string]Bundle {
	c.Helper()
	collected := map[string][]byte{}
	for host, files := range plan.Keys {
		keys, err := c.dir(host).ReadKeys(files)
		c.must(err)
		maps.Copy(collected, keys)
	}
	issued, err := c.dir(plan.Issuer).Issue(plan, collected)
	c.must(err)
	return issued.Bundles
}

// run carries out a plan, and returns the reason for each pair that it issued.
func (c *cluster) run() map[string]Reason {
	c.Helper()
	plan, err := c.plan()
	c.must(err)
	if plan.Issuer != "" {
		for host, bundle := range c.issue(plan) {
			c.must(c.dir(host).Install(bundle))
		}
	}
	reasons := map[string]Reason{}
	for _, order := range plan.AllOrders() {
		reasons[order.Pair] = order.Reason
	}
	return reasons
}

func (c *cluster) expect(want, got any) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Fatalf("(-want +got):\n%s", diff)
	}
}

func (c *cluster) expectRefusal(words string) {
	c.Helper()
	if _, err := c.plan(); err == nil || !strings.Contains(err.Error(), words) {
		c.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

// expectWorking checks with crypto/tls that every host's own pair is whole, and trusted by every other host.
func (c *cluster) expectWorking() {
	c.Helper()
	for _, path := range []string{
		"e1/member-e1", "e2/member-e2", "e3/member-e3", "e1/node-e1", "cp/node-cp", "cp/node-e1", "w1/node-w1",
	} {
		pair, err := tls.X509KeyPair(c.read(certFile(path)), c.read(keyFile(path)))
		c.must(err)
		for _, host := range slices.Concat(c.members, c.clients) {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(c.read(host + "/ca.pem"))
			_, err := pair.Leaf.Verify(x509.VerifyOptions{
				Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
			})
			c.must(err)
		}
	}
}

func (c *cluster) expectConverged() {
	c.Helper()
	c.expectWorking()
	plan, err := c.plan()
	c.must(err)
	c.expect(map[string][]Change{}, plan.Changes)
}
