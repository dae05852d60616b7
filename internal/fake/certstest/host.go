// Package certstest is a fake control-plane host, for quick tests: files in a temporary folder, servers on loopback,
// a kubelet that restarts a pod whose manifest has changed, and a kubeadm that signs. The scenarios run the real ones.
package certstest

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/servicetest"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm"
)

// Address is every fake host's.
const Address = "127.0.0.1"

// Host is a healthy host whose certificates last a year.
type Host struct {
	kubecerts.ControlPlaneHost
	Dir     string // of its certificates
	Port    string // on which all its pods but etcd answer
	API     *kubetest.Cluster
	Etcd    *etcdtest.Cluster // of three members, at 10.0.0.1 to 10.0.0.3; when it is stacked, the first is this host's
	Kubelet *servicetest.Unit
	IsDown  atomic.Bool // its API server is not ready, until it restarts

	// OnRenew is asked before kubeadm writes, which fails with its error. It may be nil.
	OnRenew   func(name string) error
	Restarted []string

	t         testing.TB
	serving   atomic.Pointer[tls.Certificate]
	manifests map[string]string // as kubelet last saw them
	pids      map[string]int
	lastPID   int
}

// New returns a host, with a stacked etcd or with an external one.
func New(t testing.TB, isStacked bool) *Host {
	root := t.TempDir()
	h := &Host{
		t: t, Dir: root + "/kubernetes/pki", Kubelet: &servicetest.Unit{Enabled: true, Running: true},
		manifests: map[string]string{}, pids: map[string]int{},
	}
	h.Layout = kubeadm.Layout{KubernetesDir: root + "/kubernetes", KubeletDir: root + "/kubelet"}
	h.Proc, h.Home = root+"/proc", root+"/home"
	h.Clock, h.Issuer = kubelet{clocktest.New(time.Now()), h}, issuer{h}
	h.Services = servicetest.Manager{"kubelet": h.Kubelet}
	h.serve()
	h.API = kubetest.New(h.Clock, h.server())
	h.API.Configuration = "apiServer: {}\netcd: {external: {}}\nkind: ClusterConfiguration\n"
	h.Dial = h.API.Dial
	h.makeCertificates()
	h.Etcd = etcdtest.New(t, serveFrom(func() *tls.Certificate { return h.load("etcd/server") }))
	var urls []string
	for n := 1; n <= 3; n++ {
		member := etcd.Member{Name: fmt.Sprint("etcd", n), PeerURLs: []string{fmt.Sprintf("https://10.0.0.%d:2380", n)}}
		urls = append(urls, h.Etcd.Add(member).ClientURLs...)
	}
	h.writeManifests(isStacked, urls)
	h.syncPods()
	h.Restarted = nil
	return h
}

func (h *Host) server() string { return "https://" + net.JoinHostPort(Address, h.Port) }

func (h *Host) serve() {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.IsDown.Load() && r.URL.Path == "/readyz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	server.TLS, server.Config.ErrorLog = serveFrom(h.serving.Load), log.New(io.Discard, "", 0)
	server.StartTLS()
	h.t.Cleanup(server.Close)
	_, h.Port, _ = net.SplitHostPort(server.Listener.Addr().String())
}

func serveFrom(pair func() *tls.Certificate) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*pair()}}, nil
	}}
}

func (h *Host) load(pair string) *tls.Certificate {
	loaded, _ := tls.LoadX509KeyPair(h.Dir+"/"+pair+".crt", h.Dir+"/"+pair+".key") // a bad one fails the handshake
	return &loaded
}

func (h *Host) writeManifests(isStacked bool, etcdURLs []string) {
	write := func(pod string, flags ...string) {
		command := strings.ReplaceAll(strings.Join(flags, `", "--`), "DIR", h.Dir)
		h.Write(h.Layout.Manifest(pod), `spec: {containers: [{command: ["`+pod+`", "--`+command+"\"]}]}\n")
	}
	if isStacked {
		etcdURLs = etcdURLs[:1]
		write(kubecerts.Etcd, "cert-file=DIR/etcd/server.crt", "listen-client-urls="+etcdURLs[0],
			"advertise-client-urls="+etcdURLs[0])
	}
	write(kubecerts.APIServer, "advertise-address="+Address, "secure-port="+h.Port, "client-ca-file=DIR/ca.crt",
		"tls-cert-file=DIR/apiserver.crt", "proxy-client-cert-file=DIR/front-proxy-client.crt",
		"etcd-servers="+strings.Join(etcdURLs, ","), "etcd-cafile=DIR/etcd/ca.crt",
		"etcd-certfile=DIR/apiserver-etcd-client.crt", "etcd-keyfile=DIR/apiserver-etcd-client.key")
	write(kubecerts.ControllerManager, "bind-address="+Address, "secure-port="+h.Port)
	write(kubecerts.Scheduler, "bind-address="+Address, "secure-port="+h.Port)
}

// kubelet is a clock that looks after the pods while the caller sleeps.
type kubelet struct {
	*clocktest.Clock
	host *Host
}

func (k kubelet) Sleep(ctx context.Context, duration time.Duration) error {
	k.host.syncPods()
	return k.Clock.Sleep(ctx, duration)
}

func (h *Host) syncPods() {
	for _, pod := range append(kubecerts.Pods(), "kube-vip") {
		text, _ := os.ReadFile(h.Layout.Manifest(pod)) // it need not be there
		if string(text) == h.manifests[pod] || !h.Kubelet.Running {
			continue
		}
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
		// A start is known only to a hundredth of a second, so it is kept clear of the writes around it.
		started := time.Duration(now.Nano()) + 20*time.Millisecond
		if h.manifests[pod] == "" {
			started -= time.Minute
		}
		h.Crash(pod)
		h.lastPID++
		h.manifests[pod], h.pids[pod], h.Restarted = string(text), h.lastPID, append(h.Restarted, pod)
		stat := fmt.Sprintf("1 (%.15s) S%s %d", pod, strings.Repeat(" 0", 18), started/(10*time.Millisecond))
		h.Write(fmt.Sprint(h.Proc, "/", h.pids[pod], "/stat"), stat)
		if pod == kubecerts.APIServer {
			h.serving.Store(h.load("apiserver"))
			h.IsDown.Store(false)
		}
	}
}

// Crash ends a pod's process. Only a change to its manifest starts another.
func (h *Host) Crash(pod string) { _ = os.RemoveAll(fmt.Sprint(h.Proc, "/", h.pids[pod])) }

// Write writes a file, and makes its folder.
func (h *Host) Write(path, text string) {
	h.check(os.MkdirAll(filepath.Dir(path), 0o700))
	h.check(os.WriteFile(path, []byte(text), 0o600))
}

// Text returns a file's.
func (h *Host) Text(path string) string {
	text, err := os.ReadFile(path)
	h.check(err)
	return string(text)
}

// Edit replaces a text in a file, which must hold it.
func (h *Host) Edit(path, old, replacement string) {
	if !strings.Contains(h.Text(path), old) {
		h.t.Fatalf("%s lacks %q", path, old)
	}
	h.Write(path, strings.Replace(h.Text(path), old, replacement, 1))
}

func (h *Host) check(err error) {
	if err != nil {
		h.t.Fatal(err)
	}
}
