package kubeadmendpoints

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/job/repoint"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

type object = operationtest.Object

const (
	first = "https://198.51.100.1:6443"
	// The flags name the port of a listener on loopback, which stands in for /readyz.
	manifest = `# mine
metadata: {name: kube-apiserver}
spec:
  containers:
  - command:
    - kube-apiserver
    - --advertise-address=%s
    - --secure-port=%s
    - "--etcd-servers=%s"  # quoted
    - --etcd-servers-overrides=a/b#https://elsewhere:1,/events#%s
    readinessProbe: {httpGet: {host: 127.0.0.1}}
`
	configuration = `kind: ClusterConfiguration
controlPlaneEndpoint: 198.51.100.1:6443
apiServer:
  extraArgs:
  - {name: etcd-servers-overrides, value: "/events#%s"}
etcd:
  external:
    endpoints: [%s]
`
)

// address numbers the hosts cp1 to cp3 from 1, and the others from 11.
func address(host string) string {
	return "198.51.100." + map[bool]string{false: "1"}[strings.HasPrefix(host, "cp")] + host[len(host)-1:]
}

func urls(port int, separator string, hosts ...string) string {
	var all []string
	for _, host := range hosts {
		all = append(all, fmt.Sprintf("https://%s:%d", address(host), port))
	}
	return strings.Join(all, separator)
}

// host is also its own clock: while a caller sleeps, its kubelet starts the pods whose manifests have changed.
type host struct {
	*kubeadmtest.Host
	*clocktest.Clock
	machine  repoint.Machine
	server   string
	seen     map[string]string
	starts   int
	restarts int    // of kubelet
	breaksOn string // its API server is not ready while its manifest has this text
	onSleep  func()
}

func (h *host) Sleep(ctx context.Context, duration time.Duration) error {
	for i, pod := range []string{"kube-apiserver", "kube-scheduler"} {
		if text := h.Read(h.Layout.Manifest(pod)); text != h.seen[pod] {
			h.seen[pod], h.starts = text, h.starts+1
			stat := fmt.Sprintf("1 (%s) S%s", pod, strings.Repeat(fmt.Sprint(" ", h.starts), 30))
			h.Write(filepath.Join(h.machine.Proc, fmt.Sprint(i+1), "stat"), stat)
		}
	}
	if h.onSleep != nil {
		h.onSleep()
	}
	return h.Clock.Sleep(ctx, duration)
}

func (h *host) manifest() string { return h.Read(h.Layout.Manifest("kube-apiserver")) }

// role runs the job on cp1 to cp3, which are etcd's members too, and w1.
type role struct {
	*testing.T
	*operationtest.Play
	cluster *kubeadmtest.Cluster
	hosts   map[string]*host
	leaving Leaving

	members  []string
	learners []string
	down     []string // the addresses at which nothing answers
	balancer string   // an address that leads to etcd
	isEmpty  bool     // etcd has no data of Kubernetes'

	comparison etcd.Comparison

	// What the last run gave.
	changed  []string
	warnings string
	lines    string
}

func newRole(t *testing.T) *role {
	planes := []string{"cp1", "cp2", "cp3"}
	r := &role{T: t, cluster: kubeadmtest.NewCluster(t), hosts: map[string]*host{}, members: planes}
	r.Play = operationtest.NewPlay(t, operation.Inventory{
		Etcd: planes, ControlPlane: planes, Cluster: []string{"cp1", "cp2", "cp3", "w1"},
	})
	r.cluster.Configuration = fmt.Sprintf(configuration, urls(2383, ";", planes...),
		`"`+urls(2379, `", "`, planes...)+`"`)
	r.cluster.ConfigMaps = map[string]kube.ConfigMap{
		"kube-proxy": {Data: map[string]string{"kubeconfig.conf": "clusters:\n- cluster:\n    server: " + first + "\n"}},
	}
	r.cluster.Intercept = func(server string) error {
		if slices.Contains(r.down, kube.Host(server)) {
			return retry.Transientf("%s: no route to host", server)
		}
		return nil
	}
	for _, name := range r.Inventory.Cluster {
		r.addHost(name)
	}
	return r
}

func (r *role) addHost(name string) {
	h := &host{Host: r.cluster.NewHost(), Clock: r.cluster.Clock, seen: map[string]string{}}
	r.hosts[name] = h
	h.Kubelet.Running, h.Kubelet.OnStart = true, func() { h.restarts++ }
	h.machine = repoint.Machine{
		Machine: survey.Machine{Machine: h.Machine, Home: r.TempDir(), Proc: r.TempDir()},
		LookupHost: func(_ context.Context, name string) ([]string, error) {
			return map[string][]string{"alias.example": {address("cp3")}}[name], nil
		},
		HoldsKubernetes: func(etcd.Client, context.Context) (bool, error) { return !r.isEmpty, nil },
		CompareData:     func(*etcd.Cluster, context.Context) etcd.Comparison { return r.comparison },
	}
	h.machine.Clock, h.machine.Etcd = h, r
	h.Write(h.Layout.KubeletConf(), r.cluster.CA.Kubeconfig(first, "system:node:"+name, kubetest.Never()))
	node := r.cluster.Register(name)
	node.Status.Addresses = []kube.NodeAddress{{Address: address(name)}}
	r.Endpoints[name] = object{"variables": object{"ip": address(name)}}
	r.Variables[name] = object{}
	if name == "w1" {
		return
	}
	listener := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if h.breaksOn != "" && strings.Contains(h.manifest(), h.breaksOn) {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	r.Cleanup(listener.Close)
	local, _ := url.Parse(listener.URL)
	node.Metadata.Labels[kube.ControlPlaneRole], h.server = "", "https://"+address(name)+":"+local.Port()
	h.Write(h.Layout.AdminConf(), r.cluster.CA.Kubeconfig(first, "admin", kubetest.Never()))
	h.Write(h.Layout.Manifest("kube-apiserver"),
		fmt.Sprintf(manifest, address(name), local.Port(), urls(2379, ",", r.members...), urls(2383, ";", r.members...)))
	_ = h.Sleep(r.Context(), 0)
}

// Survey makes the role a fake of both etcd clusters.
func (r *role) Survey(_ context.Context, _ etcd.Access, through []string) (*etcd.Cluster, error) {
	i := slices.IndexFunc(through, func(url string) bool {
		isMember := slices.ContainsFunc(r.members, func(name string) bool { return address(name) == kube.Host(url) })
		return isMember && !slices.Contains(r.down, kube.Host(url)) || kube.Host(url) == r.balancer
	})
	if i < 0 {
		return nil, errors.New("connection refused")
	}
	port := map[bool]int{false: 2379, true: 2383}[strings.HasSuffix(through[i], "2383")]
	cluster := &etcd.Cluster{}
	for id, name := range r.members {
		cluster.Members = append(cluster.Members, etcd.Member{
			ID: uint64(id + 1), Name: "etcd-" + name, IsLearner: slices.Contains(r.learners, name),
			PeerURLs: []string{urls(2380, "", name)}, ClientURLs: []string{urls(port, "", name)},
			Answers: !slices.Contains(r.down, address(name)), AnswersAt: urls(port, "", name),
		})
	}
	return cluster, nil
}

func (*role) IsRunningHere(string, string) bool { return false }

// kill makes a host dead, and leaves it in the inventory.
func (r *role) kill(name string) { r.down, r.Lost[name] = append(r.down, address(name)), true }

func (r *role) forget(name string) {
	i := &r.Inventory
	for _, part := range []*[]string{&i.Etcd, &i.ControlPlane, &i.Cluster, &i.Batch, &i.Play} {
		*part = operation.Without(*part, []string{name})
	}
}

// run returns the failure, if there is one.
func (r *role) run() string {
	fakes := NewFollower(func(name string) repoint.Machine { return r.hosts[name].machine })
	job := fakes.job()
	if r.leaving.Hosts != nil {
		job = runner.Define(runner.Spec{Name: "leave"}, func(job *runner.Job, asked *request) error {
			_, err := fakes.Follow(job, asked.Settings, r.leaving)
			return err
		})
	}
	ended := r.RunJob(job, fakes.Actions()...)
	r.changed, r.warnings = operationtest.Statistic[Outcome](r, ended).ChangedHosts, strings.Join(ended.Warnings, "\n")
	r.lines = strings.TrimSuffix(ended.Summary, "\n"+operation.OnlyPredicted)
	return ended.Failure
}

// state returns every file and ConfigMap.
func (r *role) state() map[string]string {
	state := map[string]string{"ConfigMaps": fmt.Sprint(r.cluster.ConfigMaps, r.cluster.Restarted)}
	for _, h := range r.hosts {
		_ = filepath.WalkDir(h.Layout.KubernetesDir, func(path string, _ os.DirEntry, err error) error {
			state[path] = h.Read(path)
			return err
		})
	}
	return state
}

// converge checks, runs, and runs again: the check predicts the run, and the second run changes nothing.
func (r *role) converge(changed ...string) {
	r.Helper()
	before := r.state()
	r.Check = true
	r.same("", r.run())
	r.same(before, r.state())
	_, predicted, _ := strings.Cut(r.lines, "\n")
	r.Check = false
	r.same("", r.run())
	_, done, _ := strings.Cut(r.lines, "\n")
	r.same(predicted, done)
	r.same(append([]string{}, changed...), r.changed)
	after := r.state()
	r.same("", r.run())
	r.same(after, r.state())
	r.same([]string{}, r.changed)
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

func (r *role) stored(name, key string) string { return r.cluster.ConfigMaps[name].Data[key] }

// setServers changes --etcd-servers on every host.
func (r *role) setServers(from, to string) {
	for _, name := range r.Inventory.ControlPlane {
		h := r.hosts[name]
		h.Write(h.Layout.Manifest("kube-apiserver"), strings.Replace(h.manifest(), from, to, 1))
		_ = h.Sleep(r.Context(), 0)
	}
}
