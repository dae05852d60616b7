// Package localproxy reads and edits the nginx or haproxy through which kubespray's workers reach the API servers.
//
// kubespray renders both the configuration and the manifest, and the manifest holds the configuration's checksum.
// An edit changes only the server lines and that checksum, so kubespray's next run finds what it would have written.
package localproxy

import (
	"crypto/sha1"
	"fmt"
	"os"

	"keelson/internal/system/program"
	"keelson/internal/system/staticpod"
)

// Kind is the program of a proxy.
type Kind string

// The programs that kubespray offers.
const (
	Nginx   Kind = "nginx"
	HAProxy Kind = "haproxy"
)

// annotation is the one that holds the checksum. When it changes, kubelet restarts the pod.
func (k Kind) annotation() string { return string(k) + "-cfg-checksum" }

// configInPod is where the program's image looks for its configuration.
func (k Kind) configInPod() string {
	if k == Nginx {
		return "/etc/nginx/nginx.conf"
	}
	return "/usr/local/etc/haproxy/haproxy.cfg"
}

// Proxy is a host's static pod in front of the API servers.
type Proxy struct {
	Kind      Kind     `json:"kind"`
	Config    string   `json:"config"`    // the path on the host
	Upstreams []string `json:"upstreams"` // as HOST:PORT
	// IsBehind says that the manifest has another checksum, so the pod may still run on an earlier configuration.
	IsBehind bool `json:"is_behind"`

	pod    *staticpod.Pod
	config *config
}

// Read returns the proxy among a folder's static pods, or nil when there is none.
func Read(manifestsDir string) (*Proxy, error) {
	pods, err := staticpod.All(manifestsDir)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		for _, kind := range []Kind{Nginx, HAProxy} {
			if proxy, err := readPod(pod, kind); proxy != nil || err != nil {
				return proxy, err
			}
		}
	}
	return nil, nil
}

// readPod passes over an nginx or haproxy that has neither kubespray's annotation nor its section: it has another job.
func readPod(pod *staticpod.Pod, kind Kind) (*Proxy, error) {
	path, isMounted := pod.OnHost(kind.configInPod())
	if !isMounted {
		return nil, nil
	}
	noted, isAnnotated := pod.Manifest.Metadata.Annotations[kind.annotation()]
	text, err := os.ReadFile(path)
	if !isAnnotated && !hasSection(kind, string(text)) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the configuration of the pod %s: %w", pod.Name, err)
	}
	parsed, err := parse(kind, string(text))
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return &Proxy{
		Kind: kind, Config: path, Upstreams: parsed.upstreams(), pod: pod, config: parsed,
		IsBehind: isAnnotated && noted != checksum(string(text)),
	}, nil
}

// checksum is the one that Ansible's template module returns.
func checksum(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) }

func withChecksum(manifest *program.Manifest, kind Kind, config string) ([]byte, error) {
	edited, err := manifest.WithAnnotation(kind.annotation(), checksum(config))
	if err != nil {
		return nil, err
	}
	return []byte(edited.Text), nil
}
