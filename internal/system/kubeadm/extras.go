package kubeadm

import (
	"path/filepath"

	"keelson/internal/system/program"
)

// Component is what the cluster's configuration adds to the manifest of one program.
type Component struct {
	ExtraArgs    Flags `yaml:"extraArgs"`
	ExtraVolumes []struct {
		HostPath  string `yaml:"hostPath"`
		MountPath string `yaml:"mountPath"`
		PathType  string `yaml:"pathType"`
	} `yaml:"extraVolumes"`
}

// trustStores are mounted into the API server and the controller manager, where the host has them.
var trustStores = []string{
	"/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
	"/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
}

// Extras returns the flags that the configuration adds to a program of a joining host, with that pod's mounts.
func (c *ClusterConfiguration) Extras(name string) *program.Command {
	component, folders := c.APIServer.Component, append([]string{c.CertificatesDir}, trustStores...)
	switch name {
	case "kube-controller-manager":
		component = c.ControllerManager
	case "kube-scheduler":
		component, folders = c.Scheduler, nil
	case "etcd":
		component = Component{ExtraArgs: c.Etcd.Local.ExtraArgs}
		folders = []string{filepath.Join(c.CertificatesDir, "etcd")}
	}
	command := &program.Command{Source: "the ConfigMap kubeadm-config", Flags: component.ExtraArgs.Flags}
	for _, folder := range folders {
		command.Mounts = append(command.Mounts, program.Mount{Path: folder, HostPath: folder, Type: "DirectoryOrCreate"})
	}
	for _, volume := range component.ExtraVolumes {
		command.Mounts = append(command.Mounts, program.Mount{
			Path: filepath.Clean(volume.MountPath), HostPath: filepath.Clean(volume.HostPath), Type: volume.PathType,
		})
	}
	return command
}
