package certs

import (
	"time"

	"keelson/internal/kubeadm"
)

// Host is a control-plane host. Tests fill it with folders of their own.
type Host struct {
	kubeadm.Machine
	Issuer    kubeadm.Issuer
	Proc      string
	AdminCopy string // where kubespray leaves a copy of admin.conf
}

// ThisHost returns the real host, with the kubeadm in a folder.
func ThisHost(binDir string) Host {
	command := kubeadm.Command{BinDir: binDir, Timeout: 2 * time.Minute}
	return Host{Machine: kubeadm.ThisMachine(command), Issuer: command, Proc: "/proc", AdminCopy: "/root/.kube/config"}
}
