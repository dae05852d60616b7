package pointers

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Kubeconfig is one of a host's kubeconfig files.
type Kubeconfig struct {
	Path    string
	Reader  string // the program that must restart to see a change; empty for an administrator's
	Server  string
	Problem string // why it could not be read

	Pins []string // the hashes of the CAs that say whose it is
}

// AdminCopy returns where kubespray leaves a copy of admin.conf.
func AdminCopy(home string) string { return filepath.Join(home, ".kube/config") }

// ReadKubeconfigs returns those that the host has of kubeadm's. For the one in the home of root, which may be for
// several clusters, it returns an item for each server that has the CA of the others.
func ReadKubeconfigs(layout kubeadm.Layout, home string) (found []Kubeconfig) {
	beside := func(name string) string { return filepath.Join(layout.KubernetesDir, name) }
	var pins []string
	for _, file := range []Kubeconfig{
		{Path: layout.KubeletConf(), Reader: "kubelet"},
		{Path: beside("controller-manager.conf"), Reader: "kube-controller-manager"},
		{Path: beside("scheduler.conf"), Reader: "kube-scheduler"},
		{Path: layout.AdminConf()},
		{Path: layout.SuperAdminConf()},
	} {
		switch config, err := kube.ReadKubeconfig(file.Path); {
		case err == nil:
			file.Server, file.Pins = config.Server, kube.Pins(config.CAs)
			pins = append(pins, file.Pins...)
		case errors.Is(err, fs.ErrNotExist) && !errors.Is(err, kube.ErrNoCA):
			continue
		default:
			file.Problem = err.Error()
		}
		found = append(found, file)
	}
	entries, err := kube.ReadEntries(AdminCopy(home), pins)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return append(found, Kubeconfig{Path: AdminCopy(home), Problem: err.Error()})
	}
	for i, entry := range entries {
		hasItsServer := func(earlier *kube.Kubeconfig) bool { return earlier.Server == entry.Server }
		if !slices.ContainsFunc(entries[:i], hasItsServer) {
			found = append(found, Kubeconfig{Path: AdminCopy(home), Server: entry.Server, Pins: kube.Pins(entry.CAs)})
		}
	}
	return found
}
