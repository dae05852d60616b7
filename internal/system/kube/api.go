// Package kube is the one client for the Kubernetes API: kubeconfig files, and a few named calls in JSON over TLS.
//
// client-go would break the binary's size limit. [Ask] puts a question to whichever of a cluster's servers answers.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// API is one API server, as one user sees it. Network failures and server errors are marked as transient.
type API interface {
	ConfigMap(ctx context.Context, name ConfigMapName) (ConfigMap, error)
	PatchConfigMap(ctx context.Context, name ConfigMapName, patch ConfigMapPatch) error
	// ClusterInfo returns the ConfigMap kube-public/cluster-info, which is for discovery.
	ClusterInfo(ctx context.Context) (ConfigMap, error)
	// KubeadmConfig returns the ConfigMap kube-system/kubeadm-config.
	KubeadmConfig(ctx context.Context) (ConfigMap, error)

	// Secret returns a Secret of kube-system. The next two calls are for that namespace too.
	Secret(ctx context.Context, name string) (Secret, error)
	CreateSecret(ctx context.Context, secret Secret) error
	DeleteSecret(ctx context.Context, name string) error

	// AllNodes returns every Node.
	AllNodes(ctx context.Context) ([]*Node, error)
	// Node returns the Node of that name, or nil when the server says that there is none.
	Node(ctx context.Context, name string) (*Node, error)
	// CreateNode makes a Node, which its kubelet then takes over.
	CreateNode(ctx context.Context, metadata Metadata, spec NodeSpec) error
	// Leader returns who holds the lease of a program of the control plane, as HOSTNAME_ID.
	Leader(ctx context.Context, program string) (string, error)
	// NodeLease returns the lease of a Node's kubelet, or the zero value when it has none.
	NodeLease(ctx context.Context, node string) (Lease, error)
	PatchNode(ctx context.Context, name string, patch NodePatch) error
	DeleteNode(ctx context.Context, name string) error

	// StaticPodIsReady reports whether a node's static pod of kube-system is Ready.
	StaticPodIsReady(ctx context.Context, pod, node string) (bool, error)
	// PodsOn returns the pods of every namespace that are bound to a Node.
	PodsOn(ctx context.Context, node string) ([]Pod, error)
	// Evict asks for a pod's deletion, which a disruption budget refuses with a transient error.
	// A negative grace period, in seconds, stands for the pod's own.
	// It fails with [ErrConflict] when another pod has taken the name.
	Evict(ctx context.Context, pod Pod, grace int) error
	// VolumesOf returns the PersistentVolumes that a pod claims.
	VolumesOf(ctx context.Context, pod Pod) ([]string, error)
	// VolumesAttachedTo returns the PersistentVolumes that have a VolumeAttachment to a Node.
	VolumesAttachedTo(ctx context.Context, node string) ([]string, error)
	// AnnotateDaemonSet annotates the pods of a DaemonSet of kube-system, which then replaces them.
	AnnotateDaemonSet(ctx context.Context, name string, annotations map[string]string) error
}

// Dialer returns the [API] at a server's URL. The real one is [Dial].
type Dialer func(server string, credentials Credentials) API

// Credentials say whom a client trusts, and who it is.
type Credentials struct {
	CAs         []*x509.Certificate
	Certificate *tls.Certificate
	Token       string
	// Anonymous verifies nothing and sends no secret. It is for discovery, which checks what it reads.
	Anonymous bool
}

// The answers that callers tell apart, with [errors.Is].
var (
	ErrUnauthorized = &StatusError{Code: http.StatusUnauthorized}
	ErrForbidden    = &StatusError{Code: http.StatusForbidden}
	ErrNotFound     = &StatusError{Code: http.StatusNotFound}
	ErrConflict     = &StatusError{Code: http.StatusConflict}
)

// StatusError is an answer other than success.
type StatusError struct {
	Server  string `json:"-"`
	Code    int    `json:"-"`
	Message string `json:"message"`

	retryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s: %.300s", e.Server, e.Code, http.StatusText(e.Code), e.Message)
}

// Is compares only the codes.
func (e *StatusError) Is(target error) bool {
	other, ok := target.(*StatusError)
	return ok && other.Code == e.Code
}

// IsDenied reports whether a server did not know the user, or did not allow the call.
func IsDenied(err error) bool { return errors.Is(err, ErrUnauthorized) || errors.Is(err, ErrForbidden) }

// IgnoreMissing returns nil for [ErrNotFound], and any other error as it is.
func IgnoreMissing(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// IsUnknownCA reports whether a server answered with a certificate from a CA that the client does not trust.
func IsUnknownCA(err error) bool {
	_, ok := errors.AsType[x509.UnknownAuthorityError](err)
	return ok
}
