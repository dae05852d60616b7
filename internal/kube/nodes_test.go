package kube

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAllNodesFollowsThePages(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("continue") == "a+b" {
			fmt.Fprint(w, `{"items": [{"metadata": {"name": "second"}}]}`)
		} else {
			fmt.Fprint(w, `{"metadata": {"continue": "a+b"}, "items": [{"metadata": {"name": "first"}}]}`)
		}
	}))
	defer server.Close()
	nodes, err := Dial(server.URL, Credentials{CAs: []*x509.Certificate{server.Certificate()}}).AllNodes(t.Context())
	if err != nil || len(nodes) != 2 || nodes[0].Metadata.Name != "first" || nodes[1].Metadata.Name != "second" {
		t.Errorf("got %v, %v", nodes, err)
	}
}
