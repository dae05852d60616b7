// Package api is the little of a Kubernetes client that a join needs: kubeconfig files, and JSON over TLS.
// etcd's JSON gateway is spoken to with the same client.
package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"keelson/internal/kubeadm/retry"
)

const (
	dialTimeout    = 3 * time.Second
	requestTimeout = 10 * time.Second
	maxResponse    = 8 << 20 // etcd holds no object over 1.5 MiB
)

// Credentials say whom a client trusts, and who it is.
type Credentials struct {
	CAs         []*x509.Certificate
	Certificate *tls.Certificate
	Token       string
}

// Client talks to one server, never through a proxy.
type Client struct {
	Server string
	token  string
	tls    *tls.Config
}

// New returns a client that trusts only the given CAs.
func New(server string, credentials Credentials) *Client {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	for _, ca := range credentials.CAs {
		config.RootCAs.AddCert(ca)
	}
	if certificate := credentials.Certificate; certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return &Client{Server: server, token: credentials.Token, tls: config}
}

// Anonymous returns a client that verifies nothing and holds no secret. It is for discovery, which checks what it reads.
func Anonymous(server string) *Client {
	return &Client{Server: server, tls: &tls.Config{InsecureSkipVerify: true}}
}

// StatusError is an answer other than success.
type StatusError struct {
	Server  string `json:"-"`
	Code    int    `json:"-"`
	Message string `json:"message"`
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s: %.300s", e.Server, e.Code, http.StatusText(e.Code), e.Message)
}

// HasStatus reports whether err is an answer with that HTTP status.
func HasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// IsUnknownCA reports whether a server answered with a certificate from a CA that the client does not trust.
func IsUnknownCA(err error) bool {
	_, ok := errors.AsType[x509.UnknownAuthorityError](err)
	return ok
}

// Get decodes the object at path.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	return c.Do(ctx, http.MethodGet, path, nil, into)
}

// Do makes one request. Network failures and server errors come back marked as transient.
func (c *Client) Do(ctx context.Context, method, path string, body, into any) error {
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	client := http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:       (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:   c.tls,
			DisableKeepAlives: true,
		},
	}
	response, err := client.Do(request)
	if IsUnknownCA(err) {
		return fmt.Errorf("%s has a certificate from another CA: %w", c.Server, errors.Unwrap(err))
	} else if err != nil {
		return retry.Transientf("%s: %w", c.Server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxResponse))
	if response.StatusCode >= http.StatusMultipleChoices {
		status := &StatusError{Server: c.Server, Code: response.StatusCode}
		_ = answer.Decode(status) // a balancer's error page has no message
		if status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests {
			return retry.Transient(status)
		}
		return status
	}
	if into == nil {
		return nil
	}
	if err := answer.Decode(into); err != nil {
		return retry.Transientf("%s gave an unreadable answer: %w", c.Server, err)
	}
	return nil
}

func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, nil
}
