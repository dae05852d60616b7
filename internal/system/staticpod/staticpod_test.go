package staticpod

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
)

const manifest = `# mine
metadata:
  name: kube-apiserver
spec:
  containers:
  - command: [kube-apiserver, --secure-port=1, --advertise-address=127.0.0.1, --secure-port=%s]
`

// kubelet is a clock that, while the caller sleeps, replaces the process of a pod whose manifest has changed.
type kubelet struct {
	*clocktest.Clock
	server    *APIServer
	seen      string
	pid       int
	isReady   atomic.Bool
	isStopped bool
}

func (k *kubelet) Sleep(ctx context.Context, duration time.Duration) error {
	text, _ := os.ReadFile(k.server.Manifest.Path)
	switch {
	case k.isStopped:
	case string(text) != k.seen:
		_ = os.RemoveAll(filepath.Join(k.server.Proc, fmt.Sprint(k.pid)))
		k.seen, k.pid = string(text), k.pid+1
		dir := filepath.Join(k.server.Proc, fmt.Sprint(k.pid))
		_ = os.Mkdir(dir, 0o700)
		_ = os.WriteFile(dir+"/stat", []byte("1 (kube-apiserver) S"+strings.Repeat(" 7", 30)), 0o600)
		k.isReady.Store(false)
	default:
		k.isReady.Store(true)
	}
	return k.Clock.Sleep(ctx, duration)
}

func newKubelet(t *testing.T) *kubelet {
	k := &kubelet{Clock: clocktest.New(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	listener := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !k.isReady.Load() || r.URL.Path != "/readyz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(listener.Close)
	address, _ := url.Parse(listener.URL)
	path := filepath.Join(t.TempDir(), "kube-apiserver.yaml")
	_ = os.WriteFile(path, fmt.Appendf(nil, manifest, address.Port()), 0o600)
	var err error
	if k.server, err = Open(path); err != nil {
		t.Fatal(err)
	}
	k.server.Proc, k.server.Clock = t.TempDir(), k
	_, _ = k.Sleep(t.Context(), 0), k.Sleep(t.Context(), 0)
	return k
}

func TestARestartChangesOneAnnotationAndWaitsForANewReadyProcess(t *testing.T) {
	k := newKubelet(t)
	before := k.seen
	for range 2 {
		if err := k.server.Restart(t.Context(), Peers{}, time.Minute); err != nil || !k.isReady.Load() {
			t.Fatal(err)
		}
	}
	added := "  annotations:\n    keelson.kube/restarted-at: \"2030-01-01T00:00:00.5Z\"\n"
	if k.pid != 3 || k.seen != strings.Replace(before, "spec:", added+"spec:", 1) {
		t.Errorf("process %d has\n%s", k.pid, k.seen)
	}
}

func TestTheOldProcessDoesNotPassForANewOne(t *testing.T) {
	k := newKubelet(t)
	k.isStopped = true
	if err := k.server.Restart(t.Context(), Peers{}, time.Second); err == nil ||
		!strings.Contains(err.Error(), "old process") {
		t.Errorf("got %v", err)
	}
}

func TestAReadyServerIsNotRestartedWhileAnotherIsDown(t *testing.T) {
	k, other := newKubelet(t), newKubelet(t)
	other.isReady.Store(false)
	err := k.server.Restart(t.Context(), Peers{Ready: []string{other.server.ReadyURL}}, time.Second)
	if err == nil || !strings.Contains(err.Error(), "another one is not ready") || k.pid != 1 {
		t.Errorf("got %v", err)
	}
}

func TestAManifestThatIsNoPodIsRefused(t *testing.T) {
	for _, text := range []string{"", "spec: [", "spec: {containers: 1}"} {
		path := filepath.Join(t.TempDir(), "manifest")
		_ = os.WriteFile(path, []byte(text), 0o600)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
