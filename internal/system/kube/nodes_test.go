package kube

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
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

func TestAPageOfLargeNodesShrinks(t *testing.T) {
	const total = 300
	server, config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		next := ""
		if from+limit < total {
			next = strconv.Itoa(from + limit)
		}
		nodes := strings.Repeat(`,{"images": "`+strings.Repeat("x", 60_000)+`"}`, min(limit, total-from))
		fmt.Fprintf(w, `{"metadata": {"continue": %q}, "items": [%s]}`, next, nodes[1:])
	})
	if nodes, err := Dial(server.URL, Credentials{CAs: config.CAs}).AllNodes(t.Context()); len(nodes) != total {
		t.Errorf("got %d, %v", len(nodes), err)
	}
}

func TestABusyServerIsAskedAgainWhenItSays(t *testing.T) {
	t.Parallel()
	start := time.Now()
	server, config := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(start) < time.Second {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := Dial(server.URL, Credentials{CAs: config.CAs}).DeleteNode(t.Context(), "w1"); err != nil {
		t.Error(err)
	}
}

func TestAWriteOutlastsAWebhookThatHangs(t *testing.T) {
	t.Parallel()
	const webhooksDefaultTimeout = 10 * time.Second
	server, config := serve(t, func(http.ResponseWriter, *http.Request) {
		time.Sleep(webhooksDefaultTimeout + time.Second/2)
	})
	if err := Dial(server.URL, Credentials{CAs: config.CAs}).PatchNode(t.Context(), "w1", NodePatch{}); err != nil {
		t.Error(err)
	}
}
