package kubeadmjoin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
)

// encrypt gives the cluster a file of keys, which only the hosts that grant see, since all fakes share one disk.
func (r *role) encrypt() (path string) {
	path = r.cluster.Dir + "/pki/secrets.yaml"
	r.cluster.Configuration += "apiServer: {extraArgs: {encryption-provider-config: " + path + "}}\n"
	r.afterGrant = func() { r.hosts["cp1"].Write(path, "secret: the-key") }
	r.afterGather = func() { _ = os.Remove(path) }
	return path
}

// serve gives a host an API server, whose /readyz has this status.
func (r *role) serve(host string, status int, encryptionFile string) {
	listener := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
	}))
	r.Cleanup(listener.Close)
	local, _ := url.Parse(listener.URL)
	r.hosts[host].Write(r.hosts[host].Layout.Manifest("kube-apiserver"),
		fmt.Sprintf("spec: {containers: [{command: [kube-apiserver, --secure-port=%s, --encryption-provider-config=%s]}]}",
			local.Port(), encryptionFile))
}

func TestAControlPlaneGetsItsPeersFilesSealedAndRootsKubeconfig(t *testing.T) {
	r := newRole(t, "cp2", "w1")
	path, cp1, cp2 := r.encrypt(), r.hosts["cp1"], r.hosts["cp2"]
	r.serve("cp1", http.StatusOK, path)
	cp1.Write(cp1.RootKubeconfig, cp1.Read(cp1.Layout.AdminConf()))

	r.Check = true
	r.run()
	if _, err := os.Stat(path); err == nil || !strings.Contains(r.output, "copy cp1's "+path) {
		t.Errorf("the check gave %v, %s", err, r.output)
	}
	r.Check = false
	r.run()
	r.wantNoFailure()
	if cp2.Read(path) != "secret: the-key" || cp2.Read(cp2.RootKubeconfig) != cp2.Read(cp2.Layout.AdminConf()) {
		t.Errorf("a file is missing after:\n%s", r.output)
	}
	const inBase64 = "c2VjcmV0OiB0aGUta2V5"
	if seen := r.Mail() + r.output; strings.Contains(seen, "the-key") || strings.Contains(seen, inBase64) {
		t.Error("the key is not sealed")
	}
	if w1 := r.hosts["w1"]; w1.Read(w1.RootKubeconfig) != "" {
		t.Error("a worker has a kubeconfig for root")
	}
}

func TestAPeerWhoseAPIServerIsNotReadyGivesNoFile(t *testing.T) {
	r := newRole(t, "cp2")
	path := r.encrypt()
	r.serve("cp1", http.StatusInternalServerError, path)
	for _, r.Check = range []bool{true, false} {
		r.run()
		r.wantFailure("cp2", path+" is needed for kube-apiserver's --encryption-provider-config, and no control-plane")
	}
	r.wantCredentialsRevoked()
}
