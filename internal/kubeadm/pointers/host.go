package pointers

import (
	"crypto/x509"
	"errors"
	"io/fs"
	"path/filepath"

	"keelson/internal/kube"
	"keelson/internal/kubeadm"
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
