package kube

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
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

// serve starts a server, and returns a kubeconfig as a user might have saved it.
func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *Kubeconfig) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	text := fmt.Sprintf(`# mine
current-context: c
contexts: [{name: c, context: {cluster: b}}]
clusters:
- {name: a, cluster: {server: 'https://a:64430'}}
- name: b
  cluster:
    server: "https://a:6443"
    certificate-authority-data: %s
`, base64.StdEncoding.EncodeToString(ca))
	config, err := ParseKubeconfig([]byte(strings.ReplaceAll(text, "\n", "\r\n")), "")
	if err != nil {
		t.Fatal(err)
	}
	return server, config
}

func TestWithServerChangesOnlyTheCurrentServer(t *testing.T) {
	_, config := serve(t, nil)
	want := strings.Replace(string(config.Text), `"https://a:6443"`, `"https://[::1]:1"`, 1)
	if diff := cmp.Diff(want, string(config.WithServer("https://[::1]:1"))); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyNotFoundMeansThatThereIsNoNode(t *testing.T) {
	server, config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		codes := map[string]int{"gone": 404, "busy": 503, "secret": 403, "garbled": 200}
		w.WriteHeader(codes[strings.TrimPrefix(r.URL.Path, nodesPath)])
	})
	api := Dial(server.URL, Credentials{CAs: config.CAs})
	if node, err := api.Node(t.Context(), "gone"); node != nil || err != nil {
		t.Errorf("gone: %v, %v", node, err)
	}
	for _, name := range []string{"busy", "garbled"} {
		if _, err := api.Node(t.Context(), name); !retry.IsTransient(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := api.Node(t.Context(), "secret"); !errors.Is(err, ErrForbidden) || retry.IsTransient(err) {
		t.Errorf("secret: %v", err)
	}
	if _, err := Dial(server.URL, Credentials{}).Node(t.Context(), "gone"); !IsUnknownCA(err) {
		t.Errorf("with no CA: %v", err)
	}
}

func TestEachCallSendsItsRequest(t *testing.T) {
	var requests []string
	server, config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		path := strings.TrimPrefix(r.URL.Path, "/api/v1/")
		words := strings.Fields(fmt.Sprintln(r.Header.Get("Authorization"), r.Method, path, string(body)))
		requests = append(requests, strings.Join(words, " "))
		fmt.Fprint(w, `{"data": {"k": "dg=="}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
	})
	api, ctx := Dial(server.URL, Credentials{CAs: config.CAs, Token: "t"}), t.Context()

	_, infoErr := Dial(server.URL, Credentials{Anonymous: true, Token: "t"}).ClusterInfo(ctx)
	_, configErr := api.KubeadmConfig(ctx)
	secret, secretErr := api.Secret(ctx, "s")
	ready, podErr := api.StaticPodIsReady(ctx, "pod", "n")
	err := errors.Join(infoErr, configErr, secretErr, podErr,
		api.CreateSecret(ctx, Secret{Metadata: Metadata{Name: "s"}}),
		api.DeleteSecret(ctx, "s"),
		api.PatchNode(ctx, "n", Marks{Labels: map[string]string{"a": ""}}.PatchFor(&Node{})))

	want := []string{
		"GET namespaces/kube-public/configmaps/cluster-info",
		"Bearer t GET namespaces/kube-system/configmaps/kubeadm-config",
		"Bearer t GET namespaces/kube-system/secrets/s",
		"Bearer t GET namespaces/kube-system/pods/pod-n",
		`Bearer t POST namespaces/kube-system/secrets {"metadata":{"name":"s"}}`,
		"Bearer t DELETE namespaces/kube-system/secrets/s",
		`Bearer t PATCH nodes/n {"metadata":{"labels":{"a":""}}}`,
	}
	if diff := cmp.Diff(want, requests); diff != "" || err != nil || !ready || string(secret.Data["k"]) != "v" {
		t.Error(diff, err, ready, secret)
	}
}

func TestOnlyAPinnedCAIsKept(t *testing.T) {
	_, config := serve(t, nil)
	pins, err := ParsePins([]string{strings.ToUpper(Pins(config.CAs)[0])})
	if err != nil || len(Pinned(config.CAs, pins)) != 1 || len(Pinned(config.CAs, []string{"sha256:0"})) != 0 {
		t.Errorf("got %v, %v", pins, err)
	}
	if _, err := ParsePins([]string{"sha256:0"}); err == nil {
		t.Error("a short hash was taken")
	}
}
