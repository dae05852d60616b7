package api

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/kubeadm/retry"
)

func TestServerURL(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.0.1:6443":          "https://10.0.0.1:6443",
		"https://[fd00::1]:443/": "https://[fd00::1]:443",
		"https://lb.example":     "https://lb.example:443",
		"lb.example":             "",
		"fd00::1:6443":           "",
		"http://a:1":             "",
		"a:1/path":               "",
		"user@a:1":               "",
	} {
		if got, err := ServerURL(given); got != want || (err == nil) == (want == "") {
			t.Errorf("%q gave %q, %v", given, got, err)
		}
	}
}

func serve(t *testing.T) (*httptest.Server, *Kubeconfig) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{NodePath("gone"): 404, NodePath("busy"): 503, NodePath("secret"): 403}[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	text := fmt.Sprintf("# mine\r\ncurrent-context: c\r\ncontexts: [{name: c, context: {cluster: b}}]\r\nclusters:\r\n"+
		"- {name: a, cluster: {server: 'https://a:64430'}}\r\n- name: b\r\n  cluster:\r\n    server: \"https://a:6443\"\r\n    certificate-authority-data: %s\r\n", ca)
	config, err := ParseKubeconfig([]byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return server, config
}

func TestWithServerChangesOnlyTheCurrentServer(t *testing.T) {
	_, config := serve(t)
	want := strings.Replace(string(config.Text), `"https://a:6443"`, `"https://[::1]:1"`, 1)
	if diff := cmp.Diff(want, string(config.WithServer("https://[::1]:1"))); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyNotFoundMeansThatThereIsNoNode(t *testing.T) {
	server, config := serve(t)
	client := New(server.URL, Credentials{CAs: config.CAs})
	if node, err := client.Node(t.Context(), "gone"); node != nil || err != nil {
		t.Errorf("gone: %v, %v", node, err)
	}
	if _, err := client.Node(t.Context(), "busy"); !retry.IsTransient(err) {
		t.Errorf("busy: %v", err)
	}
	if _, err := client.Node(t.Context(), "secret"); err == nil || retry.IsTransient(err) {
		t.Errorf("secret: %v", err)
	}
	if _, err := New(server.URL, Credentials{}).Node(t.Context(), "gone"); !IsUnknownCA(err) {
		t.Errorf("with no CA: %v", err)
	}
}
