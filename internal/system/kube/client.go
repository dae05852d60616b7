package kube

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
	"net/url"
	"strconv"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/retry"
)

const (
	dialTimeout = 3 * time.Second
	readTimeout = 10 * time.Second
	// writeTimeout outlasts the API server's own limit of 34 s, within which a webhook that hangs may yet fail open.
	writeTimeout = 40 * time.Second
	// A busy server says when to ask again. One call heeds that so often, and for so long each time.
	mostRepeats, longestPause = 5, 15 * time.Second

	maxResponse = 8 << 20 // etcd holds no object over 1.5 MiB

	systemPath = "/api/v1/namespaces/kube-system"
	nodesPath  = "/api/v1/nodes/"
)

type client struct {
	server string
	token  string
	tls    *tls.Config
}

// Dial is the real [Dialer]. Its client trusts only the given CAs, and never uses a proxy.
func Dial(server string, credentials Credentials) API {
	if credentials.Anonymous {
		return &client{server: server, tls: &tls.Config{InsecureSkipVerify: true}}
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	for _, ca := range credentials.CAs {
		config.RootCAs.AddCert(ca)
	}
	if credentials.Certificate != nil {
		// Unlike Certificates, this sends it whichever CAs the server asks for.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return credentials.Certificate, nil
		}
	}
	return &client{server: server, token: credentials.Token, tls: config}
}

func (c *client) ClusterInfo(ctx context.Context) (ConfigMap, error) {
	return get[ConfigMap](ctx, c, "/api/v1/namespaces/kube-public/configmaps/cluster-info")
}

func (c *client) KubeadmConfig(ctx context.Context) (ConfigMap, error) {
	return get[ConfigMap](ctx, c, systemPath+"/configmaps/kubeadm-config")
}

func (c *client) Secret(ctx context.Context, name string) (Secret, error) {
	return get[Secret](ctx, c, systemPath+"/secrets/"+url.PathEscape(name))
}

func (c *client) CreateSecret(ctx context.Context, secret Secret) error {
	return c.call(ctx, http.MethodPost, systemPath+"/secrets", secret, nil)
}

func (c *client) DeleteSecret(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, systemPath+"/secrets/"+url.PathEscape(name), nil, nil)
}

func (c *client) Node(ctx context.Context, name string) (*Node, error) {
	node, err := get[*Node](ctx, c, nodesPath+url.PathEscape(name))
	return node, IgnoreMissing(err)
}

func (c *client) PatchNode(ctx context.Context, name string, patch NodePatch) error {
	return c.call(ctx, http.MethodPatch, nodesPath+url.PathEscape(name), patch, nil)
}

func (c *client) StaticPodIsReady(ctx context.Context, pod, node string) (bool, error) {
	mirror, err := get[struct{ Status Status }](ctx, c, systemPath+"/pods/"+url.PathEscape(pod+"-"+node))
	// A kubelet is forbidden a pod that does not exist yet.
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrForbidden) {
		return false, nil
	}
	return mirror.Status.ready().Status == "True", err
}

func get[T any](ctx context.Context, c *client, path string) (object T, err error) {
	err = c.call(ctx, http.MethodGet, path, nil, &object)
	return object, err
}

// call repeats a request that a busy server has turned away, and so has not carried out.
func (c *client) call(ctx context.Context, method, path string, body, into any) error {
	for repeats := 0; ; repeats++ {
		err := c.callOnce(ctx, method, path, body, into)
		busy, ok := errors.AsType[*StatusError](err)
		if !ok || busy.Code != http.StatusTooManyRequests || busy.retryAfter <= 0 || busy.retryAfter > longestPause ||
			repeats == mostRepeats || (clock.System{}).Sleep(ctx, busy.retryAfter) != nil {
			return err
		}
	}
}

func (c *client) callOnce(ctx context.Context, method, path string, body, into any) error {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	sender := http.Client{
		Timeout:       writeTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:     c.tls,
			DisableKeepAlives:   true,
			TLSHandshakeTimeout: readTimeout,
		},
	}
	if method == http.MethodGet {
		sender.Timeout = readTimeout
	}
	response, err := sender.Do(request)
	if IsUnknownCA(err) {
		return fmt.Errorf("%s has a certificate from another CA: %w", c.server, errors.Unwrap(err))
	} else if err != nil {
		return retry.Transientf("%s: %w", c.server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	limited := &io.LimitedReader{R: response.Body, N: maxResponse}
	answer := json.NewDecoder(limited)
	if response.StatusCode >= http.StatusMultipleChoices {
		status := &StatusError{Server: c.server, Code: response.StatusCode}
		_ = answer.Decode(status)                                      // a balancer's error page has no message
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // the API server never gives a date
		status.retryAfter = time.Duration(seconds) * time.Second
		if status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests {
			return retry.Transient(status)
		}
		return status
	}
	if into == nil {
		return nil
	}
	if err := answer.Decode(into); err != nil && limited.N == 0 {
		return fmt.Errorf("%s: %w", c.server, errTooLong)
	} else if err != nil {
		return retry.Transientf("%s gave an unreadable answer: %w", c.server, err)
	}
	return nil
}

func (c *client) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, &encoded)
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
