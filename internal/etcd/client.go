// Package etcd is the one client for etcd, and the home of the quorum rules.
//
// It speaks to etcd's JSON gateway, since etcd's own client would double the size of the binary. Whatever
// stops, restarts or removes a member calls [Access.Survey] at that moment, and asks the [Cluster] that it returns.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	requestTimeout = 5 * time.Second
	maxAnswer      = 16 << 20 // the metrics are the longest
)

// ErrNoHTTP is wrapped by the error of a port that speaks TLS, and then only gRPC.
// The caller should name the setting that fills [Access.HTTPPort].
var ErrNoHTTP = errors.New("it serves no HTTP there, as when etcd has --listen-client-http-urls")

// Access is how to reach any member of one cluster.
type Access struct {
	TLS *tls.Config
	// HTTPPort replaces the port of a client URL. Under --listen-client-http-urls, that one serves only gRPC.
	HTTPPort int
}

// Client talks to one member.
type Client struct {
	access Access
	url    string
}

// At returns a client of the member that has this client URL.
func (a Access) At(clientURL string) Client { return Client{access: a, url: clientURL} }

// URL is the client URL that the client was made with.
func (c Client) URL() string { return c.url }

// Access returns how this client reaches its member, which holds for the others too.
func (c Client) Access() Access { return c.access }

// RefusalError is an answer other than success.
type RefusalError struct {
	URL, Status, Message string
}

func (e *RefusalError) Error() string {
	return fmt.Sprintf("%s answers %s %.300s", e.URL, e.Status, e.Message)
}

// Ping returns nil when the member's process answers. A learner does, and so does a member with no quorum.
func (c Client) Ping(ctx context.Context) error {
	_, err := c.send(ctx, "/version", nil)
	return err
}

// Health returns nil when the member has a leader, has no alarm, and can read through a quorum.
func (c Client) Health(ctx context.Context) error {
	var answer struct{ Health, Reason string }
	if err := c.call(ctx, "/health", nil, &answer); err != nil {
		return err
	}
	if answer.Health != "true" {
		return &RefusalError{URL: c.url, Status: "that it is not healthy", Message: answer.Reason}
	}
	return nil
}

// ProcessID returns a text that tells one process of the member from the next.
func (c Client) ProcessID(ctx context.Context) (string, error) {
	return c.metric(ctx, "process_start_time_seconds")
}

func (c Client) metric(ctx context.Context, name string) (string, error) {
	metrics, err := c.send(ctx, "/metrics", nil)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(metrics)) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no metric %s", c.url, name)
}

func (c Client) call(ctx context.Context, path string, request, answer any) error {
	text, err := c.send(ctx, path, request)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("%s gave an answer that cannot be read: %w", c.url, err)
	}
	return nil
}

// send posts a request, or with none gets the path.
func (c Client) send(ctx context.Context, path string, request any) ([]byte, error) {
	body, err := c.open(ctx, path, request, requestTimeout)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxAnswer))
}

// open returns the body of a successful answer. A timeout of zero is none.
func (c Client) open(ctx context.Context, path string, request any, timeout time.Duration) (io.ReadCloser, error) {
	var shookHands atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { shookHands.Store(err == nil) },
	})
	outgoing, err := c.newRequest(ctx, path, request)
	if err != nil {
		return nil, err
	}
	// There is no proxy, and each call shakes hands anew: the handshake is half of what a health check checks.
	transport := &http.Transport{TLSClientConfig: c.access.TLS, DisableKeepAlives: true}
	response, err := (&http.Client{Timeout: timeout, Transport: transport}).Do(outgoing)
	if err != nil {
		if shookHands.Load() && isHangUp(err) {
			return nil, fmt.Errorf("%s hung up: it is stopping, or %w", c.url, ErrNoHTTP)
		}
		return nil, fmt.Errorf("%s: %w", c.url, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Message, Reason string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&refusal) // the status alone will do
	return nil, &RefusalError{URL: c.url, Status: response.Status, Message: refusal.Message + refusal.Reason}
}

func (c Client) newRequest(ctx context.Context, path string, request any) (*http.Request, error) {
	address, err := url.Parse(c.url)
	if err != nil {
		return nil, err
	}
	address.Path = path
	if c.access.HTTPPort != 0 {
		address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(c.access.HTTPPort))
	}
	if request == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
}

// isHangUp leaves out a timeout, and the alert with which a server refuses our certificate.
func isHangUp(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
		return false
	}
	failure, ok := errors.AsType[*url.Error](err)
	return ok && !failure.Timeout() && !errors.Is(err, context.Canceled)
}
