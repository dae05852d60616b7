package kubeadm

import (
	"cmp"
	"os"
	"path/filepath"
	"time"
)

// Layout is where kubeadm keeps a node's files.
type Layout struct {
	KubernetesDir, KubeletDir string
	Manifests                 string // empty for the folder "manifests" in KubernetesDir
}

// StandardLayout is the layout that is compiled into kubeadm.
func StandardLayout() Layout {
	return Layout{KubernetesDir: "/etc/kubernetes", KubeletDir: "/var/lib/kubelet"}
}

// In returns the layout with kubespray's kube_config_dir and kube_manifest_dir, either of which may be empty.
// kubeadm writes to its own folder whatever those say, so each counts only on a host that has its files there.
func (l Layout) In(configDir, manifestDir string) Layout {
	exists := func(path ...string) bool {
		_, err := os.Stat(filepath.Join(path...))
		return path[0] != "" && err == nil
	}
	if moved := (Layout{KubernetesDir: configDir}); configDir != "" &&
		(exists(moved.KubeletConf()) || exists(moved.ManifestDir()) && !exists(l.KubeletConf())) {
		l.KubernetesDir = filepath.Clean(configDir)
	}
	if exists(manifestDir) && filepath.Clean(manifestDir) != filepath.Join(filepath.Clean(configDir), "manifests") {
		l.Manifests = filepath.Clean(manifestDir)
	}
	return l
}

// ControlPlanePods names the static pods of a control plane, but for etcd.
func ControlPlanePods() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
}

// HostPairs returns the certificates and keys that kubeadm makes anew for each control-plane host.
func HostPairs(certificatesDir string, withEtcd bool) (paths []string) {
	pairs := []string{"apiserver", "apiserver-kubelet-client", "front-proxy-client"}
	if withEtcd {
		pairs = append(pairs, "apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client")
	}
	for _, pair := range pairs {
		paths = append(paths, filepath.Join(certificatesDir, pair+".crt"), filepath.Join(certificatesDir, pair+".key"))
	}
	return paths
}

// AdminConf is the administrator's kubeconfig.
func (l Layout) AdminConf() string { return l.kubeconfig("admin") }

// SuperAdminConf is the one that needs no role. Only the first control-plane host gets it from kubeadm.
func (l Layout) SuperAdminConf() string { return l.kubeconfig("super-admin") }

// KubeletConf is the kubelet's kubeconfig.
func (l Layout) KubeletConf() string { return l.kubeconfig("kubelet") }

// BootstrapConf is the kubeconfig with which the kubelet asks for its certificate.
func (l Layout) BootstrapConf() string { return l.kubeconfig("bootstrap-kubelet") }

// ControlPlaneKubeconfigs are the kubeconfig files that only a control plane has.
func (l Layout) ControlPlaneKubeconfigs() []string {
	return []string{l.AdminConf(), l.kubeconfig("controller-manager"), l.kubeconfig("scheduler")}
}

func (l Layout) kubeconfig(name string) string { return filepath.Join(l.KubernetesDir, name+".conf") }

// KubeletSettings are the kubelet's configuration and its flags.
func (l Layout) KubeletSettings() []string {
	return []string{filepath.Join(l.KubeletDir, "config.yaml"), l.KubeletFlags()}
}

// KubeletFlags holds the flags that kubeadm gives the kubelet.
func (l Layout) KubeletFlags() string { return filepath.Join(l.KubeletDir, "kubeadm-flags.env") }

// KubeletPods is a folder that the kubelet makes when it runs.
func (l Layout) KubeletPods() string { return filepath.Join(l.KubeletDir, "pods") }

// KubeletCert holds the kubelet's newest client certificate, and its key.
func (l Layout) KubeletCert() string {
	return filepath.Join(l.KubeletDir, "pki/kubelet-client-current.pem")
}

// ManifestDir holds the static pods. The kubelet runs whatever is in it.
func (l Layout) ManifestDir() string {
	return cmp.Or(l.Manifests, filepath.Join(l.KubernetesDir, "manifests"))
}

// Manifest is the manifest of a static pod.
func (l Layout) Manifest(pod string) string { return filepath.Join(l.ManifestDir(), pod+".yaml") }

// ControlPlaneManifests are the manifests of the [ControlPlanePods].
func (l Layout) ControlPlaneManifests() (paths []string) {
	for _, pod := range ControlPlanePods() {
		paths = append(paths, l.Manifest(pod))
	}
	return paths
}

// AsidePath is where a file goes that is in the way. It ends in "~", as the names of Ansible's own backups do.
func (l Layout) AsidePath(path string, now time.Time) string {
	if filepath.Dir(path) == l.ManifestDir() {
		path = filepath.Join(l.KubernetesDir, filepath.Base(path)) // or the kubelet would run it
	}
	return path + now.Format(".2006-01-02@15:04:05.000~")
}
