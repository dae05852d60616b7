package join

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// host is what the disk and the API server say about this host.
type host struct {
	kubeletConf *kube.Kubeconfig    // nil when it is missing or unreadable
	identity    *tls.Certificate    // the kubelet's certificate, when it has one that works
	name        string              // in its certificate, even an expired one
	cas         []*x509.Certificate // of the cluster that its kubeconfig files are for
	node        *kube.Node          // asked for with identity
	api         kube.API            // the server that answered

	hasJournal         bool
	hasKubeletSettings bool
	hasManifests       bool // any of a control plane's
	hasBootstrapConf   bool
}

// isBootstrapped reports whether the kubelet-start phase is behind the host.
func (h *host) isBootstrapped() bool { return h.identity != nil && h.hasKubeletSettings }

// isWorker reports whether the kubelet has been in the cluster with no control plane beside it.
// A control plane's join writes its manifests before it starts the kubelet.
func (h *host) isWorker() bool {
	expired := h.name != "" && h.identity == nil
	return h.hasKubeletSettings && !h.hasManifests && (expired || h.node != nil && !h.node.IsControlPlane())
}

func (h *host) credentials() kube.Credentials {
	return kube.Credentials{CAs: h.cas, Certificate: h.identity}
}

// observe reads the disk and, if the kubelet has a certificate, asks the cluster for its Node.
func observe(ctx context.Context, o *Options) (*host, error) {
	h, err := readDisk(o.Layout)
	if err != nil {
		return nil, err
	}
	if len(h.cas) > 0 && len(o.Pins) > 0 && len(kube.Pinned(h.cas, o.Pins)) == 0 {
		return nil, otherCluster("its CA is " + kube.Pins(h.cas)[0] + ", which is not among those given")
	}
	if h.identity == nil {
		return h, nil
	}
	wait := o.wait(o.APITimeout, "an API server, without which nothing is changed")
	found, err := kube.Ask(ctx, wait, o.Servers, h.askForNode(o))
	h.node, h.api = found.node, found.api
	switch {
	case errors.Is(err, errExpired):
		h.identity = nil
	case errors.Is(err, kube.ErrUnauthorized):
		return nil, fmt.Errorf("the cluster refuses the kubelet's certificate, though it has not expired: "+
			"check the clocks: %w", err)
	case kube.IsUnknownCA(err):
		return nil, otherCluster(fmt.Sprintf("its kubelet points at %s, and %s", h.kubeletConf.Server, err))
	case err != nil:
		return nil, err
	}
	// A kubelet that is at work has its settings, though perhaps not where kubeadm puts them.
	if ready, _ := h.node.Readiness(); ready && !h.hasJournal && exists(o.Layout.KubeletPods()) {
		h.hasKubeletSettings = true
	}
	return h, nil
}

var errExpired = errors.New("the kubelet's certificate has expired")

type nodeAnswer struct {
	node *kube.Node
	api  kube.API
}

func (h *host) askForNode(o *Options) kube.Question[nodeAnswer] {
	credentials, name := h.credentials(), h.name
	return func(ctx context.Context, server string) (nodeAnswer, error) {
		api := o.Dial(server, credentials)
		node, err := api.Node(ctx, name)
		// Our clock and the server's agree that it has expired, so no other server need be waited for.
		if errors.Is(err, kube.ErrUnauthorized) && o.Clock.Now().After(credentials.Certificate.Leaf.NotAfter) {
			err = retry.Decisive(errExpired)
		}
		return nodeAnswer{node, api}, err
	}
}

// refreshNode asks once more for the Node, within a wait. Any failure may pass: a server may be just starting.
func (h *host) refreshNode(ctx context.Context, o *Options) error {
	found, err := kube.AskOnce(ctx, o.Servers, h.askForNode(o))
	h.node, h.api = found.node, found.api
	return retry.Transient(err)
}

func readDisk(layout kubeadm.Layout) (*host, error) {
	h := &host{
		hasJournal:         exists(journalPath(layout)),
		hasKubeletSettings: len(filter(exists, layout.KubeletSettings()...)) == len(layout.KubeletSettings()),
		hasManifests:       slices.ContainsFunc(layout.ControlPlaneManifests(), exists),
		hasBootstrapConf:   exists(layout.BootstrapConf()),
	}
	// The last of these that can be read says whose host this is.
	for _, path := range []string{layout.AdminConf(), layout.BootstrapConf(), layout.KubeletConf()} {
		config, err := kube.ReadKubeconfig(path)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if config != nil {
			h.cas = config.CAs
		}
		if path == layout.KubeletConf() {
			if h.kubeletConf = config; errors.Is(err, kube.ErrNoCA) {
				return nil, cannotTell(err)
			}
		}
	}
	if h.kubeletConf == nil {
		return h, nil
	}
	identity, err := h.kubeletConf.Certificate()
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case errors.Is(err, kube.ErrNoCertificate):
		return nil, cannotTell(fmt.Errorf("%s: %w", layout.KubeletConf(), err))
	case identity != nil:
		h.identity, h.name = identity, strings.TrimPrefix(identity.Leaf.Subject.CommonName, "system:node:")
	}
	return h, nil
}

func cannotTell(cause error) error {
	return fmt.Errorf("cannot tell whether this host has joined, so it was left alone: %w: "+
		"correct that file, or move it away to join afresh", cause)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
