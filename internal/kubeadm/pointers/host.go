package pointers

import (
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"keelson/internal/kube"
	"keelson/internal/kubeadm"
	"keelson/internal/lazy"
)

// Kubeconfig is one of a host's kubeconfig files.
type Kubeconfig struct {
	Path    string
	Reader  string // the program that must restart to see a change; empty for an administrator's
	Server  string
	Problem string // why it could not be read

	CAs []*x509.Certificate `json:"-"`
}

// ReadKubeconfigs returns those that the host has of kubeadm's, and kubespray's copy in the home of root.
func ReadKubeconfigs(layout kubeadm.Layout, home string) (found []Kubeconfig) {
	beside := func(name string) string { return filepath.Join(layout.KubernetesDir, name) }
	for _, file := range []Kubeconfig{
		{Path: layout.KubeletConf(), Reader: "kubelet"},
		{Path: beside("controller-manager.conf"), Reader: "kube-controller-manager"},
		{Path: beside("scheduler.conf"), Reader: "kube-scheduler"},
		{Path: layout.AdminConf()},
		{Path: beside("super-admin.conf")},
		{Path: filepath.Join(home, ".kube/config")},
	} {
		switch config, err := kube.ReadKubeconfig(file.Path); {
		case err == nil:
			file.Server, file.CAs = config.Server, config.CAs
		case errors.Is(err, fs.ErrNotExist) && !errors.Is(err, kube.ErrNoCA):
			continue
		default:
			file.Problem = err.Error()
		}
		found = append(found, file)
	}
	return found
}

// Proxy is the balancer that kubespray runs on a worker, as a static pod.
type Proxy struct {
	Path      string
	Upstreams []string // as HOST:PORT
}

var (
	// A section ends with nginx's brace, or with haproxy's next line that is not indented.
	proxySection = lazy.Regexp(
		`upstream\s+kube_apiserver\s*\{[^}]*|\nbackend\s+kube_api_backend.*(?:\n+[ \t].*)*`)
	proxyServer = lazy.Regexp(`(?m)^\s*server\s+(?:[^\s:;]+\s+)?([^\s;]+:\d+)`)
)

// ReadProxy returns nil for a host that runs none. The folders are kubespray's nginx_config_dir and haproxy_config_dir.
func ReadProxy(layout kubeadm.Layout, nginxDir, haproxyDir string) *Proxy {
	for _, kind := range []struct{ pod, path string }{
		{"nginx-proxy.yml", filepath.Join(nginxDir, "nginx.conf")},
		{"haproxy.yml", filepath.Join(haproxyDir, "haproxy.cfg")},
	} {
		_, notRun := os.Stat(filepath.Join(layout.ManifestDir(), kind.pod))
		text, _ := os.ReadFile(kind.path) // without it there is no section
		if section := proxySection().Find(text); notRun == nil && section != nil {
			proxy := &Proxy{Path: kind.path}
			for _, server := range proxyServer().FindAllSubmatch(section, -1) {
				proxy.Upstreams = append(proxy.Upstreams, string(server[1]))
			}
			return proxy
		}
	}
	return nil
}
