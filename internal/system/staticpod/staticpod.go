// Package staticpod finds a host's static pods, restarts them, and waits until the new process is ready.
//
// Stopping the container would count as a crash, and kubelet waits longer after each. Moving the manifest
// away and back would leave it away, were we killed in between. So a restart changes one annotation in the
// manifest, by an atomic rename. To kubelet that is a new pod, which has never crashed.
package staticpod

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"keelson/internal/base/clock"
)

// APIServer is the static pod of kube-apiserver on this host.
type APIServer struct {
	*Pod
	ReadyURL string
}

// Open is [OpenPod] for kube-apiserver.
func Open(manifest string) (*APIServer, error) {
	pod, err := OpenPod("kube-apiserver", manifest)
	if err != nil {
		return nil, err
	}
	return &APIServer{pod, pod.serverURL() + "/readyz"}, nil
}

func (p *Pod) serverURL() string {
	probed := p.Manifest.ContainerOf(p.Name).ReadinessProbe.HTTPGet.Host
	return "https://" + net.JoinHostPort(cmp.Or(probed, p.Flag("advertise-address"), "127.0.0.1"), p.securePort())
}

func (p *Pod) securePort() string { return cmp.Or(p.Flag("secure-port"), "6443") }

// CheckReady returns nil when the server at a URL, this pod's or another's of the cluster, is ready.
func (p *Pod) CheckReady(ctx context.Context, readyURL string) error {
	// Like kubelet's own probe, this verifies nothing and sends no secret. The certificate is for
	// a cluster that allows no anonymous request; without it, we try as anonymous.
	config := &tls.Config{InsecureSkipVerify: true}
	if pair, err := tls.LoadX509KeyPair(p.File("kubelet-client-certificate"), p.File("kubelet-client-key")); err == nil {
		config.Certificates = []tls.Certificate{pair}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, readyURL, nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
	response, err := (&http.Client{Timeout: 5 * time.Second, Transport: transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", readyURL, response.Status)
	}
	return nil
}

// Peers are the other API servers as a survey found them, by the URLs at which they say that they are ready.
type Peers struct{ Ready, Down []string }

// AwaitPeers is the rule for taking down an API server that serves. It waits for all the peers that were ready,
// so that two are never down together. When none was, it waits for any one, so that the last is not taken down.
func (s *APIServer) AwaitPeers(ctx context.Context, peers Peers, limit time.Duration) error {
	return clock.Await(ctx, s.Clock, limit, func() (err error) {
		if len(peers.Ready) > 0 {
			for _, url := range peers.Ready {
				err = errors.Join(err, s.CheckReady(ctx, url))
			}
			return err
		}
		for _, url := range peers.Down {
			if err = s.CheckReady(ctx, url); err == nil {
				break
			}
		}
		return err
	})
}

// Restart returns once a new process is ready. While this server is ready it first waits for its peers.
func (s *APIServer) Restart(ctx context.Context, peers Peers, limit time.Duration) error {
	if s.CheckReady(ctx, s.ReadyURL) == nil {
		if err := s.AwaitPeers(ctx, peers, limit); err != nil {
			return fmt.Errorf("kube-apiserver was not restarted, since another one is not ready: "+
				"mend that, and run again: %w", err)
		}
	}
	return s.Replace(ctx, limit, func() error { return s.CheckReady(ctx, s.ReadyURL) })
}
