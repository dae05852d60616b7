package kubeadmleave

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/job/leave"
	"keelson/internal/job/repoint"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
	"keelson/modules/kubeadmendpoints"
)

type object = operationtest.Object

const apiServer = `spec:
  containers:
  - command: [kube-apiserver, --advertise-address=%s, --secure-port=%s]
    readinessProbe: {httpGet: {host: 127.0.0.1}}
`

type host struct {
	*kubeadmtest.Host
	machine leave.Machine
	root    string // the working directory while it is the target, so that each host has its own "pki"
	member  etcd.Member
}

// role runs the job on cp1 to cp3, with a stacked etcd, and w1.
type role struct {
	*testing.T
	*operationtest.Play
	cluster *kubeadmtest.Cluster
	hosts   map[string]*host

	// What the last run gave.
	leaving         kubeadmendpoints.Leaving
	lines, warnings string
}

func newRole(t *testing.T, leavers string) *role {
	planes := []string{"cp1", "cp2", "cp3"}
	r := &role{T: t, cluster: kubeadmtest.NewCluster(t), hosts: map[string]*host{}}
	r.Play = operationtest.NewPlay(t, operation.Inventory{
		Etcd: planes, ControlPlane: planes, Cluster: []string{"cp1", "cp2", "cp3", "w1"},
	})
	r.cluster.Configuration = "kind: ClusterConfiguration\ncertificatesDir: pki\n"
	r.Variables["all"]["kubeadm_leave_hosts"] = leavers
	for i, name := range r.Inventory.Cluster {
		r.addHost(name, fmt.Sprint("198.51.100.", i+1))
	}
	return r
}

func (r *role) machine(name string) leave.Machine {
	if r.hosts[name] == nil {
		return leave.Machine{}
	}
	r.Chdir(r.hosts[name].root)
	return r.hosts[name].machine
}

// onlyChecking leaves the endpoints as they are.
type onlyChecking struct {
	kubeadmendpoints.Follower
	role *role
}

func (c onlyChecking) Follow(_ *runner.Job, _ kubeadmendpoints.Settings, leaving kubeadmendpoints.Leaving,
) (kubeadmendpoints.Outcome, error) {
	c.role.leaving = leaving
	return kubeadmendpoints.Outcome{}, nil
}

func (r *role) addHost(name, address string) {
	h := &host{Host: r.cluster.NewHost()}
	r.hosts[name], h.root = h, filepath.Dir(h.Layout.KubernetesDir)
	h.Kubelet.Enabled, h.Kubelet.Running = true, true
	h.machine.Machine = repoint.Machine{Machine: survey.Machine{Machine: h.Machine, Home: h.root, Proc: h.root + "/proc"}}
	h.machine.Signal = func(pid int, signal syscall.Signal) error {
		if signal == syscall.SIGTERM && pid == 1 {
			return nil // an API server waits for its watches
		}
		return os.RemoveAll(fmt.Sprint(h.machine.Proc, "/", pid))
	}
	h.Write(h.Layout.KubeletConf(), r.cluster.CA.Kubeconfig(kubeadmtest.Server, "system:node:"+name, kubetest.Never()))
	h.Write(h.Layout.KubeletCert(), "a pair")
	h.Write(h.root+"/pki/ca.crt", r.cluster.CA.CertPEM)
	node := r.cluster.Register(name)
	node.Status.Addresses = []kube.NodeAddress{{Address: address}}
	r.Endpoints[name] = object{"variables": object{"ip": address}}
	r.Variables[name] = object{}
	if name == "w1" {
		return
	}
	if h.member = r.cluster.Etcd.Members()[0]; name != "cp1" { // the first is named otherwise than its Node
		h.member = r.cluster.AddMember(name, address)
	}
	listener := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	r.Cleanup(listener.Close)
	local, _ := url.Parse(listener.URL)
	node.Metadata.Labels[kube.ControlPlaneRole] = ""
	h.Write(h.Layout.AdminConf(), r.cluster.CA.Kubeconfig(kubeadmtest.Server, "admin", kubetest.Never()))
	h.Write(h.Layout.Manifest("kube-apiserver"), fmt.Sprintf(apiServer, address, local.Port()))
	h.Write(h.Layout.Manifest("etcd"), "spec: {containers: [{command: [etcd, --data-dir="+h.root+"/data]}]}")
	h.Write(h.Layout.Manifest("kube-vip"), "the user's")
	h.Write(h.root+"/data/member/wal", "precious")
	h.Write(h.root+"/pki/ca.key", r.cluster.CA.KeyPEM)
	processes := [][2]string{{"kube-apiserver", "kubepods"}, {"etcd", "kubepods"}, {"etcd", "system.slice"}}
	for pid, process := range processes {
		dir := fmt.Sprint(h.machine.Proc, "/", pid+1)
		h.Write(dir+"/stat", "1 ("+process[0]+") S"+strings.Repeat(" 7", 30))
		h.Write(dir+"/cgroup", "0::/"+process[1]+"/x")
	}
}

// kill switches a host off, long enough ago for the cluster to have noticed.
func (r *role) kill(name string) {
	r.Lost[name], r.cluster.Nodes[name].Status.Conditions = true, nil
	r.cluster.Etcd.Stop(r.hosts[name].member)
}

func (r *role) forget(name string) {
	i := &r.Inventory
	for _, part := range []*[]string{&i.Etcd, &i.ControlPlane, &i.Cluster, &i.Batch, &i.Play} {
		*part = operation.Without(*part, []string{name})
	}
}

func (r *role) addPod(name, controller string, volumes ...kube.Volume) {
	var pod kube.Pod
	pod.Metadata.Namespace, pod.Metadata.Name, pod.Spec.Volumes = "default", name, volumes
	pod.Metadata.UID = name
	if controller != "" {
		pod.Metadata.OwnerReferences = []kube.Owner{{Kind: controller, Controller: true}}
	}
	r.cluster.Pods = map[string][]kube.Pod{"w1": append(r.cluster.Pods["w1"], pod)}
}

// run returns the failure, if there is one.
func (r *role) run() string {
	fakes := newActions(r.machine)
	endpoints := kubeadmendpoints.NewFollower(func(name string) repoint.Machine { return r.machine(name).Machine })
	ended := r.RunJob(fakes.job(onlyChecking{endpoints, r}), append(fakes.operations(), endpoints.Actions()...)...)
	r.lines, r.warnings = ended.Summary, strings.Join(ended.Warnings, "\n")
	return ended.Failure
}

// state returns every file, Node, pod and member.
func (r *role) state() map[string]string {
	state := map[string]string{"members": fmt.Sprint(r.cluster.Etcd.Members()), "pods": fmt.Sprint(r.cluster.Pods)}
	for name, h := range r.hosts {
		state[name] = fmt.Sprint(r.cluster.Nodes[name], h.Kubelet.Running, h.Kubelet.Enabled)
		_ = filepath.WalkDir(h.root, func(path string, _ os.DirEntry, err error) error {
			state[path] = h.Read(path)
			return err
		})
	}
	return state
}

// converge checks, runs, and runs again: the check predicts the run, and the second run changes nothing.
func (r *role) converge() {
	r.Helper()
	before := r.state()
	r.Check = true
	r.same("", r.run())
	r.same(before, r.state())
	predicted := r.lines
	r.Check = false
	r.same("", r.run())
	r.same(strings.NewReplacer("would leave", "has left", "A run would do this", "This was done").Replace(predicted),
		r.lines+"\n"+operation.OnlyPredicted)
	after, lines, leaving := r.state(), r.lines, r.leaving
	r.same("", r.run())
	r.same(after, r.state())
	r.has(r.lines, "is not in the cluster")
	r.lines, r.leaving = lines, leaving
}

// wantRefusal expects the check and the run to fail alike, and to touch nothing.
func (r *role) wantRefusal(causes ...string) {
	r.Helper()
	before := r.state()
	for _, r.Check = range []bool{true, false} {
		r.has(r.run(), causes...)
	}
	r.same(before, r.state())
}

func (r *role) same(want, got any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Fatal(diff)
	}
}

func (r *role) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// find returns the content of each of a host's files that a pattern matches.
func (h *host) find(pattern string) (contents []string) {
	paths, _ := filepath.Glob(filepath.Join(h.root, pattern))
	for _, path := range paths {
		contents = append(contents, h.Read(path))
	}
	return contents
}
