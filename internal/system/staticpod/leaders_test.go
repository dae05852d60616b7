package staticpod

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAControllerManagerThatIsKnownToStandByOutlivesItsAPIServer(t *testing.T) {
	own, _ := os.Hostname()
	for holder, isEnded := range map[string]bool{own + "_1": true, own + "2_1": false, "": true} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if holder == "" || !strings.HasSuffix(r.URL.Path, "/kube-system/leases/kube-controller-manager") {
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprintf(w, `{"spec": {"holderIdentity": %q}}`, holder)
		}))
		t.Cleanup(server.Close)
		h := newHost(t, ", --secure-port="+server.URL[strings.LastIndex(server.URL, ":")+1:])
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		kubeconfig := filepath.Join(t.TempDir(), "conf")
		put(t, kubeconfig, fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: "%s", certificate-authority-data: %s}}], users: [{name: a, user: {}}]}`,
			server.URL, base64.StdEncoding.EncodeToString(authority)))
		put(t, filepath.Join(filepath.Dir(h.pod.Manifest.Path), "kube-controller-manager.yaml"),
			"spec: {containers: [{command: [kube-controller-manager, --kubeconfig="+kubeconfig+"]}]}")
		manager := h.start("kube-controller-manager")
		if h.replace(); isSignalled(manager) != isEnded {
			t.Errorf("with the lease held by %q, it was not as it should be", holder)
		}
	}
}
