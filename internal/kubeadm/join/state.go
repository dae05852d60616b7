package join

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
)

// State is how far a host has come.
type State string

// The states of a host.
const (
	NotJoined    State = "not_joined"
	HalfJoined   State = "half_joined"
	Joined       State = "joined"
	OtherCluster State = "other_cluster"
)

// errOtherCluster is wrapped by every error that means [OtherCluster].
var errOtherCluster = errors.New("this host belongs to another cluster, and was left alone")

func otherCluster(evidence string) error {
	return fmt.Errorf("%w: %s. Correct the inventory, or take the host out of that cluster first", errOtherCluster, evidence)
}

// host is what the disk and the API server say about this host.
type host struct {
	kubelet  *api.Kubeconfig     // nil when kubelet.conf is missing or unreadable
	identity *tls.Certificate    // the kubelet's certificate, when it has one that works
	name     string              // in its certificate, even an expired one
	cas      []*x509.Certificate // of the cluster that its kubeconfig files are for
	node     *api.Node           // asked for with identity
	client   *api.Client         // the server that answered

	unfinished   bool // a journal is there
	configured   bool // the kubelet has its configuration
	hasManifests bool // of a control plane, any
	hasBootstrap bool
}

// bootstrapped reports whether the kubelet-start phase is behind the host.
func (h *host) bootstrapped() bool { return h.identity != nil && h.configured }

func (h *host) credentials() api.Credentials {
	return api.Credentials{CAs: h.cas, Certificate: h.identity}
}

// isWorker reports whether the kubelet has been in the cluster with no control plane beside it.
// A control plane's join writes its manifests before it starts the kubelet.
func (h *host) isWorker() bool {
	expired := h.name != "" && h.identity == nil
	return h.configured && !h.hasManifests && (expired || h.node != nil && !h.node.IsControlPlane())
}

// classify gives the state and the reason for it. No file proves a join: only the Node does.
func classify(h *host, o *Options) (State, string, error) {
	switch {
	case h.name != "" && o.Name != "" && h.name != o.Name:
		return "", "", fmt.Errorf("this host's kubelet is known to the cluster as %q, not as %q, and was left alone: set node_name to that name", h.name, o.Name)
	case o.wantsMark() && h.isWorker():
		return "", "", errors.New("this host has joined as a worker, and was left alone: to make it a control plane, take it out of the cluster first")
	case !o.ControlPlane && h.unfinished && h.configured && h.hasManifests:
		return "", "", errors.New("this host has begun to join as a control plane, and was left alone: finish that join, or take it out of the cluster first")
	case h.unfinished:
		return HalfJoined, "an earlier join did not finish", nil
	case !h.bootstrapped() && (h.configured && h.kubelet != nil || h.hasManifests || h.hasBootstrap):
		return HalfJoined, "a join left files, and the kubelet has no working certificate", nil
	case !h.bootstrapped():
		return NotJoined, "the kubelet has not joined any cluster", nil
	case h.node == nil:
		return HalfJoined, "the kubelet has a certificate, and the cluster has no Node for it", nil
	case o.wantsMark() && !h.node.IsControlPlane():
		return HalfJoined, "its Node is not marked as a control plane", nil
	}
	return Joined, "its Node exists", nil
}

func observe(o *Options) (*host, error) {
	h, err := readDisk(o.Layout)
	if err != nil {
		return nil, err
	}
	if len(h.cas) > 0 && len(o.Pins) > 0 && len(api.Pinned(h.cas, o.Pins)) == 0 {
		return nil, otherCluster("its CA is " + api.Pins(h.cas)[0] + ", which is not among those given")
	}
	if h.identity == nil {
		return h, nil
	}
	err = retry.For(o.APITimeout, "an API server, without which nothing is changed", func() error { return h.findNode(o.Servers) })
	if api.HasStatus(err, http.StatusUnauthorized) {
		if time.Now().Before(h.identity.Leaf.NotAfter) {
			return nil, fmt.Errorf("the cluster refuses the kubelet's certificate, though it has not expired: check the clocks: %w", err)
		}
		h.identity, err = nil, nil
	}
	// A kubelet that is at work has its configuration, though perhaps not where kubeadm puts it.
	if ready, _ := h.node.Readiness(); ready && !h.unfinished && exists(o.Layout.kubeletPods()) {
		h.configured = true
	}
	return h, err
}

func (h *host) findNode(servers []string) error {
	type answer struct {
		node   *api.Node
		client *api.Client
	}
	ask := func(ctx context.Context, server string) (answer, error) {
		client := api.New(server, h.credentials())
		node, err := client.Node(ctx, h.name)
		return answer{node, client}, err
	}
	found, err := api.First(servers, ask)
	if api.IsUnknownCA(err) {
		return otherCluster(fmt.Sprintf("its kubelet points at %s, and %s", h.kubelet.Server, err))
	}
	h.node, h.client = found.node, found.client
	return err
}

func readDisk(layout Layout) (*host, error) {
	h := &host{
		unfinished:   exists(layout.journal()),
		configured:   exists(layout.kubeletConfig()) && exists(layout.kubeletFlags()),
		hasManifests: slices.ContainsFunc(layout.controlPlaneManifests(), exists),
		hasBootstrap: exists(layout.bootstrapConf()),
	}
	for _, path := range []string{layout.Kubeconfig("admin"), layout.bootstrapConf(), layout.kubeletConf()} {
		config, err := ReadKubeconfig(path)
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w: run this task as root", err)
		}
		if path == layout.kubeletConf() && errors.Is(err, api.ErrNoCA) {
			return nil, cannotTell(err)
		}
		if h.kubelet = config; config != nil {
			h.cas = config.CAs
		}
	}
	if h.kubelet == nil {
		return h, nil
	}
	var err error
	if h.identity, err = h.kubelet.Certificate(); errors.Is(err, api.ErrNoCertificate) || errors.Is(err, fs.ErrPermission) {
		return nil, cannotTell(fmt.Errorf("%s: %w", layout.kubeletConf(), err))
	}
	if h.identity != nil {
		h.name = strings.TrimPrefix(h.identity.Leaf.Subject.CommonName, "system:node:")
	}
	return h, nil
}

func cannotTell(cause error) error {
	return fmt.Errorf("cannot tell whether this host has joined, so it was left alone: %w: correct that file, or move it away to join afresh", cause)
}

// ReadKubeconfig reads a kubeconfig file.
func ReadKubeconfig(path string) (*api.Kubeconfig, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config, err := api.ParseKubeconfig(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return config, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
