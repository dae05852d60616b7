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
	"time"

	"keelson/internal/retry"
)

const (
	dialTimeout    = 3 * time.Second
	requestTimeout = 10 * time.Second
	maxResponse    = 8 << 20 // etcd holds no object over 1.5 MiB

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
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return node, err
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

func (c *client) call(ctx context.Context, method, path string, body, into any) error {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	sender := http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:       (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:   c.tls,
			DisableKeepAlives: true,
		},
	}
	response, err := sender.Do(request)
	if IsUnknownCA(err) {
		return fmt.Errorf("%s has a certificate from another CA: %w", c.server, errors.Unwrap(err))
	} else if err != nil {
		return retry.Transientf("%s: %w", c.server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxResponse))
	if response.StatusCode >= http.StatusMultipleChoices {
		status := &StatusError{Server: c.server, Code: response.StatusCode}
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
