package etcd

import (
	"context"
	"crypto/tls"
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
)

// ErrNoHTTP is wrapped by the error of asking for a metric at a port that speaks TLS, and then only gRPC.
// The caller should name the setting that fills [Access.HTTPPort].
var ErrNoHTTP = errors.New("it serves no HTTP there, as when etcd has --listen-client-http-urls")

// ProcessID returns a text that tells one process of the member from the next.
func (c Client) ProcessID(ctx context.Context) (string, error) {
	return c.metric(ctx, "process_start_time_seconds")
}

// Quota returns the size in bytes at which the member raises NOSPACE. Before 3.6 only the metrics have it.
func (c Client) Quota(ctx context.Context) (int64, error) {
	text, err := c.metric(ctx, "etcd_server_quota_backend_bytes")
	if err != nil {
		return 0, err
	}
	quota, err := strconv.ParseFloat(text, 64)
	return int64(quota), err
}

func (c Client) metric(ctx context.Context, name string) (string, error) {
	metrics, err := c.metrics(ctx)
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

func (c Client) metrics(ctx context.Context) ([]byte, error) {
	address, err := url.Parse(c.url)
	if err != nil {
		return nil, err
	}
	if address.Path = "/metrics"; c.access.HTTPPort != 0 {
		address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(c.access.HTTPPort))
	}
	var shookHands atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { shookHands.Store(err == nil) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: c.access.TLS, DisableKeepAlives: true}
	response, err := (&http.Client{Timeout: requestTimeout, Transport: transport}).Do(request)
	if err != nil && shookHands.Load() && isHangUp(err) {
		return nil, fmt.Errorf("%s hung up: it is stopping, or %w", c.url, ErrNoHTTP)
	} else if err != nil {
		return nil, c.explain(errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &RefusalError{URL: c.url, Status: response.Status, Message: "it gives no metrics"}
	}
	return io.ReadAll(io.LimitReader(response.Body, maxAnswer))
}

// isHangUp leaves out a timeout, and the alert with which a server refuses our certificate.
func isHangUp(err error) bool {
	failure, ok := errors.AsType[*url.Error](err)
	return ok && !isAlert(err) && !failure.Timeout() && !errors.Is(err, context.Canceled)
}
