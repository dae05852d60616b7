// Package kubetest is a fake Kubernetes API in memory, for quick tests. The scenarios run the real one.
package kubetest

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"keelson/internal/base/clock"
	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
)

// Cluster is a fake cluster, which every URL leads to. A test may change its fields between calls.
type Cluster struct {
	Upkeep
	CA            Pair
	Endpoint      string // the server in cluster-info
	Configuration string // kubeadm's ClusterConfiguration
	Nodes         map[string]*kube.Node
	Secrets       map[string]kube.Secret
	BrokenPods    []string // the static pods that are not Ready
	// Intercept is asked before each call, which fails with its error. It may be nil.
	Intercept func(server string) error

	clock clock.Clock
	mutex sync.Mutex
}

// New returns a cluster with no Node.
func New(clock clock.Clock, endpoint string) *Cluster {
	return &Cluster{
		CA:       NewCA(),
		Endpoint: endpoint,
		Nodes:    map[string]*kube.Node{},
		Secrets:  map[string]kube.Secret{},
		clock:    clock,
	}
}

// Status returns the error that the real client makes of an HTTP status.
func Status(server string, code int) error {
	err := &kube.StatusError{Server: server, Code: code}
	if code >= http.StatusInternalServerError {
		return retry.Transient(err)
	}
	return err
}

// AddToken registers a bootstrap token.
func (c *Cluster) AddToken(token string) {
	id, secret, _ := strings.Cut(token, ".")
	data := map[string][]byte{"token-id": []byte(id), "token-secret": []byte(secret)}
	c.Secrets["bootstrap-token-"+id] = kube.Secret{Data: data}
}

// Register does what a kubelet does when it starts: its Node exists, and is Ready.
func (c *Cluster) Register(name string) *kube.Node {
	if c.Nodes[name] == nil {
		metadata := kube.Metadata{Name: name, ResourceVersion: "1", Labels: map[string]string{}}
		metadata.Annotations = map[string]string{}
		c.Nodes[name] = &kube.Node{Metadata: metadata}
	}
	c.Nodes[name].Status.Conditions = []kube.Condition{{Type: "Ready", Status: "True"}}
	return c.Nodes[name]
}

// Dial is a [kube.Dialer].
func (c *Cluster) Dial(server string, credentials kube.Credentials) kube.API {
	return session{c, server, credentials}
}

type session struct {
	*Cluster
	server string
	user   kube.Credentials
}

// serve runs a call for a user whom the cluster knows.
func serve[T any](s session, call func() (T, error)) (none T, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.Intercept != nil {
		if err := s.Intercept(s.server); err != nil {
			return none, err
		}
	}
	switch {
	case s.user.Anonymous:
	case !slices.ContainsFunc(s.user.CAs, s.CA.Certificate.Equal):
		return none, fmt.Errorf("%s has a certificate from another CA: %w", s.server, x509.UnknownAuthorityError{})
	case !s.knowsUser():
		return none, Status(s.server, http.StatusUnauthorized)
	}
	return call()
}

func (s session) knowsUser() bool {
	if pair := s.user.Certificate; pair != nil {
		return s.clock.Now().Before(pair.Leaf.NotAfter) && pair.Leaf.CheckSignatureFrom(s.CA.Certificate) == nil
	}
	id, secret, _ := strings.Cut(s.user.Token, ".")
	return secret != "" && string(s.Secrets["bootstrap-token-"+id].Data["token-secret"]) == secret
}

func (s session) ClusterInfo(context.Context) (kube.ConfigMap, error) {
	return serve(s, func() (kube.ConfigMap, error) {
		encode := base64.RawURLEncoding.EncodeToString
		text, header := s.CA.clusterInfo(s.Endpoint), encode([]byte(`{"alg":"HS256"}`))
		data := map[string]string{"kubeconfig": text}
		for _, secret := range s.Secrets {
			mac := hmac.New(sha256.New, secret.Data["token-secret"])
			mac.Write([]byte(header + "." + encode([]byte(text))))
			data["jws-kubeconfig-"+string(secret.Data["token-id"])] = header + ".." + encode(mac.Sum(nil))
		}
		return kube.ConfigMap{Data: data}, nil
	})
}

func (s session) KubeadmConfig(context.Context) (kube.ConfigMap, error) {
	return serve(s, func() (kube.ConfigMap, error) {
		return kube.ConfigMap{Data: map[string]string{"ClusterConfiguration": s.Configuration}}, nil
	})
}

func (s session) Secret(_ context.Context, name string) (kube.Secret, error) {
	return serve(s, func() (kube.Secret, error) { return s.Secrets[name], s.checkSecret(name) })
}

func (s session) checkSecret(name string) error {
	if _, found := s.Secrets[name]; !found {
		return Status(s.server, http.StatusNotFound)
	}
	return nil
}

func (s session) change(call func() error) error {
	_, err := serve(s, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func (s session) CreateSecret(_ context.Context, secret kube.Secret) error {
	return s.change(func() error {
		s.Secrets[secret.Metadata.Name] = secret
		return nil
	})
}

func (s session) DeleteSecret(_ context.Context, name string) error {
	return s.change(func() error {
		defer delete(s.Secrets, name)
		return s.checkSecret(name)
	})
}

func (s session) Node(_ context.Context, name string) (*kube.Node, error) {
	return serve(s, func() (*kube.Node, error) {
		if s.Nodes[name] == nil {
			return nil, nil
		}
		copied := *s.Nodes[name]
		copied.Metadata.Labels = maps.Clone(copied.Metadata.Labels)
		return &copied, nil
	})
}

func (s session) PatchNode(_ context.Context, name string, patch kube.NodePatch) error {
	return s.change(func() error {
		node := s.Nodes[name]
		if seen := patch.Metadata.ResourceVersion; seen != "" && seen != node.Metadata.ResourceVersion {
			return Status(s.server, http.StatusConflict)
		}
		node.Metadata.ResourceVersion += "1"
		maps.Copy(node.Metadata.Labels, patch.Metadata.Labels)
		maps.Copy(node.Metadata.Annotations, patch.Metadata.Annotations)
		node.Spec.Unschedulable = node.Spec.Unschedulable || patch.Spec.Unschedulable
		if patch.Spec.Taints != nil {
			node.Spec.Taints = patch.Spec.Taints
		}
		return nil
	})
}

func (s session) StaticPodIsReady(_ context.Context, pod, _ string) (bool, error) {
	return serve(s, func() (bool, error) { return !slices.Contains(s.BrokenPods, pod), nil })
}
