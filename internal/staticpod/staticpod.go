// Package staticpod restarts kube-apiserver's static pod, and waits until the new process is ready.
//
// Stopping the container would count as a crash, and kubelet waits longer after each. Moving the manifest
// away and back would leave it away, were we killed in between. So a restart changes one annotation in the
// manifest, by an atomic rename. To kubelet that is a new pod, which has never crashed.
package staticpod

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"keelson/internal/clock"
	"keelson/internal/process"
	"keelson/internal/safefile"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// Annotation holds the time of the last restart.
const Annotation = "keelson.kube/restarted-at"

const processName = "kube-apiserver"

// APIServer is the static pod of kube-apiserver on this host.
type APIServer struct {
	ReadyURL string
	Proc     string // the proc file system
	Clock    clock.Clock

	manifest string
	flags    []string
}

// Open reads the manifest.
func Open(manifest string) (*APIServer, error) {
	file, err := parse(manifest)
	if err != nil {
		return nil, err
	}
	var pod struct {
		Spec struct {
			Containers []struct {
				Command, Args  []string
				ReadinessProbe struct{ HTTPGet struct{ Host string } }
			}
		}
	}
	if json.Unmarshal(file.Documents[0].AppendJSON(nil), &pod) != nil || len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s is no pod with a container", manifest)
	}
	container := pod.Spec.Containers[0]
	server := &APIServer{Proc: "/proc", Clock: clock.System{}, manifest: manifest}
	server.flags = slices.Concat(container.Command, container.Args)
	host := cmp.Or(container.ReadinessProbe.HTTPGet.Host, server.flag("advertise-address"), "127.0.0.1")
	server.ReadyURL = "https://" + net.JoinHostPort(host, cmp.Or(server.flag("secure-port"), "6443")) + "/readyz"
	return server, nil
}

func parse(manifest string) (*yamldoc.File, error) {
	text, err := os.ReadFile(manifest)
	if err != nil {
		return nil, err
	}
	file, err := yamldoc.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest, err)
	}
	return file, nil
}

// flag returns a flag's value. Of several, the last counts.
func (s *APIServer) flag(name string) string {
	for _, word := range slices.Backward(s.flags) {
		if value, ok := strings.CutPrefix(word, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// CheckReady returns nil when the API server at a URL, this one's or another's of the cluster, is ready.
func (s *APIServer) CheckReady(ctx context.Context, readyURL string) error {
	// Like kubelet's own probe, this verifies nothing and sends no secret. The certificate is for
	// a cluster that allows no anonymous request; without it, we try as anonymous.
	config := &tls.Config{InsecureSkipVerify: true}
	if pair, err := tls.LoadX509KeyPair(s.flag("kubelet-client-certificate"), s.flag("kubelet-client-key")); err == nil {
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

// Restart returns once a new process is ready. While this server is ready it first waits for
// the others, given by their ready URLs, so that two are never down together.
func (s *APIServer) Restart(ctx context.Context, others []string, limit time.Duration) error {
	if s.CheckReady(ctx, s.ReadyURL) == nil {
		for _, other := range others {
			if err := clock.Await(ctx, s.Clock, limit, func() error { return s.CheckReady(ctx, other) }); err != nil {
				return fmt.Errorf("kube-apiserver was not restarted, since another one is not ready: %w", err)
			}
		}
	}
	before, err := s.processes()
	if err != nil {
		return err
	}
	if err := s.annotate(); err != nil {
		return err
	}
	err = clock.Await(ctx, s.Clock, limit, func() error {
		now, err := s.processes()
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(now, func(p process.Process) bool { return slices.Contains(before, p) }):
			return errors.New("the old process is still running, so check that kubelet is")
		case len(now) == 0:
			return errors.New("no process has started, so see kubelet's log")
		}
		return s.CheckReady(ctx, s.ReadyURL)
	})
	if err != nil {
		return fmt.Errorf("no new kube-apiserver was ready within %s: %w", limit, err)
	}
	return nil
}

func (s *APIServer) processes() ([]process.Process, error) {
	all, err := process.List(s.Proc)
	return slices.DeleteFunc(all, func(p process.Process) bool { return p.Name != processName }), err
}

func (s *APIServer) annotate() error {
	unlock, err := safefile.Lock(s.manifest)
	if err != nil {
		return err
	}
	defer unlock()
	file, err := parse(s.manifest)
	if err != nil {
		return err
	}
	editor := yamledit.New(file, 0)
	_, err = editor.Apply(yamledit.Edit{
		Path:  yamlpath.Path{{Key: "metadata"}, {Key: "annotations"}, {Key: Annotation}},
		Value: yamldoc.NewString(s.Clock.Now().UTC().Format(time.RFC3339Nano)),
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.manifest, err)
	}
	text, err := yamlsplice.Splice(file, 0, editor.Root)
	if err != nil {
		return fmt.Errorf("%s: %w", s.manifest, err)
	}
	return safefile.Write(s.manifest, []byte(text), safefile.Options{})
}
