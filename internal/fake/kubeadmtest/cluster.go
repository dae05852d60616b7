// Package kubeadmtest is a fake kubeadm cluster and its hosts, for quick tests that need no root.
// A host's files are in a temporary folder. The scenarios run the real kubeadm.
package kubeadmtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/servicetest"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm"
)

// Server is the cluster's endpoint, and Token a bootstrap token that it knows.
const (
	Server = "https://198.51.100.1:6443"
	Token  = "abcdef.0123456789abcdef"
)

// Cluster is a cluster with a stacked etcd of one member.
type Cluster struct {
	*kubetest.Cluster
	Clock  *clocktest.Clock
	Etcd   *etcdtest.Cluster
	EtcdCA kubetest.Pair
	// Dir holds the paths that the cluster's configuration names, "pki" and "etcd". All hosts share them.
	Dir string
	// BeforeSurvey is called whenever etcd is about to be asked. It may be nil.
	BeforeSurvey func()

	t testing.TB
}

// NewCluster returns a cluster that no host has joined.
func NewCluster(t testing.TB) *Cluster {
	c := &Cluster{Clock: clocktest.New(time.Now()), Etcd: etcdtest.New(t, nil), EtcdCA: kubetest.NewCA(), t: t}
	c.Cluster, c.Dir = kubetest.New(c.Clock, Server), t.TempDir()
	c.AddToken(Token)
	c.AddMember("first", "198.51.100.1")
	c.SetEtcd(fmt.Sprintf("{local: {dataDir: %s/etcd}}", c.Dir))
	return c
}

// SetEtcd gives the cluster's configuration this YAML as its "etcd".
func (c *Cluster) SetEtcd(section string) {
	c.Configuration = fmt.Sprintf("apiVersion: %s\nkind: ClusterConfiguration\ncertificatesDir: %s/pki\netcd: %s\n",
		kubeadm.V1beta4, c.Dir, section)
}

// AddMember starts a voting etcd member.
func (c *Cluster) AddMember(name, address string) etcd.Member {
	return c.Etcd.Add(etcd.Member{Name: name, PeerURLs: []string{"https://" + address + ":2380"}})
}

// Host is a host with a kubelet that is neither enabled nor running.
type Host struct {
	kubeadm.Machine
	Program *Kubeadm
	Kubelet *servicetest.Unit

	cluster *Cluster
}

// NewHost returns a blank host.
func (c *Cluster) NewHost() *Host {
	dir := c.t.TempDir()
	h := &Host{cluster: c, Kubelet: &servicetest.Unit{}}
	h.Program = &Kubeadm{Version: kubeadm.V1beta4, Phases: Phases("1.34"), FailBefore: map[string]error{}, host: h}
	h.Kubelet.OnStart = h.register
	h.Machine = kubeadm.Machine{
		Hostname: "Its-Hostname",
		Layout:   kubeadm.Layout{KubernetesDir: dir + "/kubernetes", KubeletDir: dir + "/kubelet"},
		Kubeadm:  h.Program,
		Services: servicetest.Manager{"kubelet": h.Kubelet},
		Dial:     c.Dial,
		Etcd:     etcdNetwork{c},
		Clock:    c.Clock,

		RootKubeconfig: dir + "/root/.kube/config",
	}
	return h
}

// NewAdminHost returns a host that has admin.conf.
func (c *Cluster) NewAdminHost() *Host {
	h := c.NewHost()
	h.Write(h.Layout.AdminConf(), c.CA.Kubeconfig(Server, "admin", kubetest.Never()))
	return h
}

// Write makes a file, and its folder.
func (h *Host) Write(path, content string) {
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600))
	if err != nil {
		h.cluster.t.Fatal(err)
	}
}

// Read returns a file's content, or nothing when it is missing.
func (h *Host) Read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// etcdNetwork leads every address to the fake members.
type etcdNetwork struct{ *Cluster }

func (n etcdNetwork) Survey(ctx context.Context, _ etcd.Access, _ []string) (*etcd.Cluster, error) {
	if n.BeforeSurvey != nil {
		n.BeforeSurvey()
	}
	var urls []string
	for _, member := range n.Etcd.Members() {
		urls = append(urls, member.ClientURLs...)
	}
	return n.Etcd.Access().Survey(ctx, urls)
}

func (etcdNetwork) IsRunningHere(string, string) bool { return false }
